#pragma once

#include "passes/Passes.h"

namespace cuopt {

/// Stores a device array of structs as one array a field. The host keeps its layout.
std::vector<Proposal> proposeAosToSoa(const Program &program, const PassOptions &options);

} // namespace cuopt
