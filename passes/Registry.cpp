#include "passes/Passes.h"
#include "passes/accumulate/Accumulate.h"
#include "passes/aos-to-soa/AosToSoa.h"
#include "passes/coarsen/Coarsen.h"
#include "passes/launch-bounds/LaunchBounds.h"
#include "passes/pad-shared/PadShared.h"
#include "passes/privatize-atomics/PrivatizeAtomics.h"
#include "passes/read-only/ReadOnly.h"
#include "passes/remap-threads/RemapThreads.h"
#include "passes/stage-strided/StageStrided.h"
#include "passes/tile/Tile.h"
#include "passes/unroll-cap/UnrollCap.h"
#include "passes/warp-reduce/WarpReduce.h"

namespace cuopt {

std::span<const Pass> allPasses() {
  static constexpr std::array kPasses{
      Pass{"aos-to-soa", "no array of structs found", Aim::Traffic, proposeAosToSoa},
      Pass{"accumulate", "no loop updates one element of global memory", Aim::Traffic,
           proposeAccumulate},
      Pass{"tile", "no loop reads what the threads of a block share", Aim::Traffic, proposeTile},
      Pass{"remap-threads", "no other shape of the block promises a gain", Aim::Traffic,
           proposeRemapThreads},
      Pass{"stage-strided", "no row walk or transposed access found", Aim::Traffic,
           proposeStageStrided},
      Pass{"warp-reduce", "no shared-memory tree, one-thread sum or atomic to one address found",
           Aim::Traffic, proposeWarpReduce},
      Pass{"privatize-atomics", "no histogram in global memory found", Aim::Traffic,
           proposePrivatizeAtomics},
      Pass{"coarsen", "no element-wise work found", Aim::Traffic, proposeCoarsen},
      Pass{"pad-shared", "no bank conflict found that padding removes", Aim::Traffic,
           proposePadShared},
      Pass{"read-only", "no pointer parameter that __restrict__ would help", Aim::Resources,
           proposeReadOnly},
      Pass{"unroll-cap", "no #pragma unroll that a cap would lower", Aim::Resources,
           proposeUnrollCap},
      Pass{"launch-bounds", "no bound applies", Aim::Resources, proposeLaunchBounds},
  };
  return kPasses;
}

} // namespace cuopt
