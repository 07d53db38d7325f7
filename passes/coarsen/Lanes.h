#pragma once

#include "passes/analysis/FlatThreads.h"

namespace cuopt {

/// The global index along which a warp's lanes run: `blockIdx.G * blockDim.x + threadIdx.x`.
struct LaneIndex {
  FlatAxis uses;
  unsigned gridAxis = 0;
};

/// Declines unless the threads are independent and use these three coordinates in no other way.
/// The others may appear in any form, as they do after remap-threads.
LaneIndex laneIndexOf(const KernelFacts &facts);

} // namespace cuopt
