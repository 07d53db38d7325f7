#include "passes/Passes.h"
#include "passes/launch-bounds/LaunchBounds.h"
#include "passes/unroll-cap/UnrollCap.h"

namespace cuopt {

std::span<const Pass> allPasses() {
  static constexpr std::array kPasses{
      Pass{"unroll-cap", "no #pragma unroll found", Aim::Resources, proposeUnrollCap},
      Pass{"launch-bounds", "the kernel is never launched", Aim::Resources, proposeLaunchBounds},
  };
  return kPasses;
}

} // namespace cuopt
