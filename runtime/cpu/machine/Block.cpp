#include "runtime/cpu/machine/Block.h"

#include "runtime/cpu/Errors.h"

#include <algorithm>

namespace cuopt::cpu {
namespace {

// After this many rounds in which warps only poll, nothing in the block will end their wait.
constexpr unsigned kMostIdleRounds = 10000;

} // namespace

Block::Block(Kernel &kernel, const Launch &launch, GlobalMemory &memory, trace::Cost &cost)
    : state_{launch, memory, cost} {
  state_.shared.resize(kernel.reservedSharedSize() + kernel.staticSharedSize() +
                       launch.dynamicShared);
  for (unsigned first = 0; first < volumeOf(launch.block); first += kWarpSize)
    warps_.emplace_back(kernel, state_, barriers_, first / kWarpSize);
}

void Block::run(std::uint64_t linearIndex) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    state_.index[axis] = linearIndex % state_.launch.grid[axis];
    linearIndex /= state_.launch.grid[axis];
  }
  std::ranges::fill(state_.shared, kPoisonByte);
  barriers_.clear();
  for (Warp &warp : warps_)
    warp.start();

  const auto isFinished = [](const Warp &warp) { return warp.liveLanes() == 0; };
  for (unsigned idleRounds = 0; !std::ranges::all_of(warps_, isFinished);) {
    bool ran = false;
    bool polled = false;
    state_.wroteMemory = false;
    for (std::size_t step = 0; step < warps_.size(); ++step) {
      Warp &warp = warps_[state_.launch.reverse ? warps_.size() - 1 - step : step];
      ran |= warp.run();
      ran |= openBarriers();
      polled |= warp.isPolling();
    }
    if (!ran) {
      for (const Warp &warp : warps_)
        warp.checkCollectives();
      throw Fault(Fault::Kind::Synchronization,
                  "deadlock: threads wait at a barrier that the others never reach");
    }
    idleRounds = state_.wroteMemory ? 0 : idleRounds + (polled ? 1 : 0);
    if (idleRounds > kMostIdleRounds)
      throw Unsupported("a block that waits for another block or for the host");
  }
}

bool Block::isComplete(const Barrier &barrier) const {
  unsigned threads = 0;
  // The warp that arrives last is the likeliest to be missing.
  for (std::size_t step = 0; step < warps_.size(); ++step) {
    const std::size_t index = state_.launch.reverse ? step : warps_.size() - 1 - step;
    const bool isMissing = (warps_[index].liveLanes() & ~barrier.arrived[index]) != 0;
    if (isMissing && barrier.expected == 0)
      return false;
    if (!isMissing && barrier.arrived[index] != 0)
      threads += kWarpSize;
  }
  return threads >= barrier.expected;
}

bool Block::openBarriers() {
  return std::erase_if(barriers_, [&](const auto &entry) {
           const auto &[id, barrier] = entry;
           if (!isComplete(barrier))
             return false;
           for (Warp &warp : warps_)
             warp.pass(id, barrier);
           if (barrier.expected == 0 || barrier.expected >= volumeOf(state_.launch.block))
             ++state_.cost.barriers;
           return true;
         }) != 0;
}

} // namespace cuopt::cpu
