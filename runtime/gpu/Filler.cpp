#include "runtime/gpu/Filler.h"

#include <algorithm>
#include <random>

namespace cuopt::gpu {
namespace {

// A prime, so that no two rows of a matrix are likely to be equal.
constexpr std::size_t kPeriod = 1'000'003;

const Allocations::value_type *allocationOf(const trace::Filling &filling,
                                            const PendingLaunch &launch,
                                            const Allocations &allocations) {
  const trace::Address address = launch.addresses.at(filling.parameter);
  const auto found = std::ranges::find_if(
      allocations, [&](const auto &each) { return address - each.first < each.second.size; });
  return found == allocations.end() ? nullptr : &*found;
}

Allocations targetsOf(const std::vector<trace::Filling> &fillings, const PendingLaunch &launch,
                      const Allocations &allocations) {
  Allocations targets;
  for (const trace::Filling &filling : fillings)
    if (const auto *allocation = allocationOf(filling, launch, allocations))
      targets.insert(*allocation);
  return targets;
}

// Numbers near 1 suit roots, logarithms and divisions, and long sums of them stay finite.
template <typename T> void fill(trace::Address address, std::size_t size, std::size_t seed) {
  std::mt19937_64 random(seed);
  std::uniform_real_distribution<T> nearOne(0.5, 1.5);
  std::vector<T> values(std::min(kPeriod, size / sizeof(T) + 1));
  std::ranges::generate(values, [&] { return nearOne(random); });
  const std::size_t step = values.size() * sizeof(T);
  for (std::size_t at = 0; at < size; at += step)
    require(cuMemcpy(address + at, reinterpret_cast<CUdeviceptr>(values.data()),
                     std::min(step, size - at)));
}

} // namespace

Filler::Filler(const std::vector<trace::Filling> &fillings, const PendingLaunch &launch,
               const Allocations &allocations, GpuMemory &memory)
    : saved_(memory, targetsOf(fillings, launch, allocations)) {
  for (const trace::Filling &filling : fillings)
    if (const auto *allocation = allocationOf(filling, launch, allocations))
      (filling.isDouble ? fill<double> : fill<float>)(allocation->first, allocation->second.size,
                                                      filling.parameter);
}

} // namespace cuopt::gpu
