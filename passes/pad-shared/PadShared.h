#pragma once

#include "passes/Passes.h"

namespace cuopt {

/// Pads the shared arrays in which the threads of a warp meet in one bank.
///   __shared__ float tile[32][32];   becomes   __shared__ float tile[32][32 + 1];
std::vector<Proposal> proposePadShared(const Program &program, const PassOptions &options);

} // namespace cuopt
