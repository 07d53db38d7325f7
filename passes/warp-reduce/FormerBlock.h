#pragma once

#include "passes/warp-reduce/ReductionTree.h"

namespace cuopt {

/// A block whose work one warp is to do.
struct FormerBlock {
  std::int64_t size = 0;
  std::string text;
  /// Other launches are possible, and keep the original code.
  bool guarded = false;
};

/// The one size that every launch has, or else those worth a guard.
std::vector<FormerBlock> formerBlocks(const KernelFacts &facts, const ReductionTree &tree);

} // namespace cuopt
