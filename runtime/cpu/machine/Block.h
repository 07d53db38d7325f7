#pragma once

#include "runtime/cpu/machine/Warp.h"

namespace cuopt::cpu {

/// Runs the blocks of one launch, one at a time: each warp in turn until it has to wait.
class Block {
public:
  Block(Kernel &kernel, const Launch &launch, GlobalMemory &memory, trace::Cost &cost);

  void run(std::uint64_t linearIndex);

private:
  bool isComplete(const Barrier &barrier) const;
  /// Returns whether any barrier opened.
  bool openBarriers();

  BlockState state_;
  Barriers barriers_;
  std::deque<Warp> warps_;
};

} // namespace cuopt::cpu
