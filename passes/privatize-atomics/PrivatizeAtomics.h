#pragma once

#include "passes/Passes.h"

namespace cuopt {

/// Gives each block its own copy of a small global histogram, in shared memory, and lets fewer
/// blocks do the work so that the copies are merged less often.
std::vector<Proposal> proposePrivatizeAtomics(const Program &program, const PassOptions &options);

} // namespace cuopt
