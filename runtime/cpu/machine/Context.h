// The state that instruction handlers see.
#pragma once

#include "runtime/cpu/machine/Instruction.h"

namespace cuopt::cpu {

using Dimensions = std::array<std::uint32_t, 3>;

constexpr std::uint64_t volumeOf(const Dimensions &size) {
  return std::uint64_t{size[0]} * size[1] * size[2];
}

struct Launch {
  Dimensions grid{1, 1, 1};
  Dimensions block{1, 1, 1};
  std::size_t dynamicShared = 0;
  std::vector<std::byte> parameters;
  /// Run blocks, warps and the lanes of an atomic last to first.
  bool reverse = false;
};

/// What the warps of a block have in common.
struct BlockState {
  const Launch &launch;
  GlobalMemory &memory;
  trace::Cost &cost;
  Dimensions index{};
  std::vector<std::byte> shared;
  /// Set by every write that another thread could see.
  bool wroteMemory = false;
  /// What %clock reads. It advances with each reading, so that runs repeat.
  std::uint64_t clock = 0;
};

/// What the lanes of a collective operation, or the threads at a barrier, have offered.
struct Exchange {
  Register values;
  Register wideValues;
  /// For each lane, the lanes that take part with it.
  PerLane<Mask> members;
  Mask predicates;
  unsigned threadsArrived;
  unsigned threadsTrue;
};

/// One warp, at the place where it now runs.
struct Context {
  BlockState &block;
  unsigned warp = 0;
  Register *registers = nullptr;
  /// The part of each lane's local memory that belongs to the running function.
  Extent frame;
  /// Reads of memory in a row that look like waiting for another thread.
  unsigned idlePolls = 0;
  std::array<Register, 3> threadIndex{};
  PerLane<std::vector<std::byte>> local;
  Exchange exchange{};

  Register &operator[](Slot slot) const { return registers[slot]; }

  void noteWrite() {
    idlePolls = 0;
    block.wroteMemory = true;
  }

  /// Names a thread for a message.
  std::string describe(unsigned lane) const {
    const auto triple = [](std::uint32_t x, std::uint32_t y, std::uint32_t z) {
      return "(" + std::to_string(x) + "," + std::to_string(y) + "," + std::to_string(z) + ")";
    };
    const auto index = [&](int axis) { return threadIndex[axis].get<std::uint32_t>(lane); };
    return "thread " + triple(index(0), index(1), index(2)) + " of block " +
           triple(block.index[0], block.index[1], block.index[2]);
  }
};

} // namespace cuopt::cpu
