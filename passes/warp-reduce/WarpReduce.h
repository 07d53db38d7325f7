#pragma once

#include "passes/Passes.h"

namespace cuopt {

/// Finishes shared-memory trees with shuffles, in the same pairs and order, and combines atomics
/// to one address within a warp or block.
std::vector<Proposal> proposeWarpReduce(const Program &program, const PassOptions &options);

} // namespace cuopt
