#pragma once

#include "passes/Passes.h"

namespace cuopt {

/// Tells ptxas the block size, and offers each register tier.
///   __global__ void k(...)   becomes   __global__ void __launch_bounds__(BLOCK, 4) k(...)
struct Instance;

/// Where in its file a kernel's `__launch_bounds__` can go. Declines if it may have one already.
unsigned placeForBounds(const Program &program, const Instance &instance);

std::vector<Proposal> proposeLaunchBounds(const Program &program, const PassOptions &options);

} // namespace cuopt
