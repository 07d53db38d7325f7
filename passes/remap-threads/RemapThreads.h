#pragma once

#include "passes/Passes.h"

namespace cuopt {

/// Regroups independent threads: turns the block so that a warp runs along adjacent addresses, and
/// resizes blocks that waste lanes or leave multiprocessors idle.
///
///   row = blockIdx.x * blockDim.x + threadIdx.x;    row = blockIdx.y * blockDim.y + threadIdx.y;
///   col = blockIdx.y * blockDim.y + threadIdx.y;    col = blockIdx.x * blockDim.x + threadIdx.x;
///   b[row * n + col] = 2 * a[row * n + col];        b[row * n + col] = 2 * a[row * n + col];
std::vector<Proposal> proposeRemapThreads(const Program &program, const PassOptions &options);

} // namespace cuopt
