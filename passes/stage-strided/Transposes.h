#pragma once

#include "passes/analysis/KernelFacts.h"

namespace cuopt {

/// Offers to make an access that is contiguous along threadIdx.y, but strided along x, on behalf
/// of another thread of the block, handing the value over through a tile.
///
///   out[x * h + y] = in[y * w + x];       outTile[threadIdx.y][threadIdx.x] = in[y * w + x];
///                                         __syncthreads();
///                                         out[xPeer * h + yPeer] =
///                                         outTile[threadIdx.x][threadIdx.y];
void proposeTransposeStaging(const KernelFacts &facts,
                             llvm::function_ref<std::int64_t()> freeShared, Proposal &proposal);

} // namespace cuopt
