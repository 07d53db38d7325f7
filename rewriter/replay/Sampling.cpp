#include "rewriter/replay/Sampling.h"

#include <algorithm>
#include <vector>

namespace cuopt {
namespace {

constexpr int kStrata = 3;
constexpr double kAlike = 1.2;

bool areAlike(const trace::Launch &first, const trace::Launch &second) {
  const auto [shorter, longer] = std::minmax(first.nanoseconds, second.nanoseconds);
  return first.shape == second.shape &&
         static_cast<double>(longer) <= kAlike * static_cast<double>(shorter);
}

/// Sorts the launches by their time, and takes the middle one of each third of the total.
std::vector<trace::Launch> typicalOf(std::span<const trace::Launch> launches) {
  std::vector<trace::Launch> sorted(launches.begin(), launches.end());
  std::ranges::stable_sort(sorted, {}, &trace::Launch::nanoseconds);
  std::uint64_t total = 0;
  for (const trace::Launch &launch : sorted)
    total += launch.nanoseconds;
  std::vector<trace::Launch> typical;
  std::uint64_t passed = 0;
  for (const trace::Launch &launch : sorted) {
    passed += launch.nanoseconds;
    while (typical.size() < kStrata && passed * 2 * kStrata >= total * (2 * typical.size() + 1))
      typical.push_back(launch);
  }
  return typical;
}

} // namespace

std::map<std::size_t, double> chooseLaunches(std::span<const trace::Launch> launches,
                                             Samples which) {
  std::map<std::size_t, double> shares;
  for (const trace::Launch &typical : typicalOf(launches)) {
    std::vector<std::size_t> alike;
    for (std::size_t index = 0; index < launches.size() && alike.size() < 2; ++index)
      if (areAlike(launches[index], typical))
        alike.push_back(index);
    shares[which == Samples::Fresh ? alike.back() : alike.front()] += 1.0 / kStrata;
  }
  // A repeated launch often finds its results already in memory, and so shows no fault.
  if (which == Samples::Usual && !launches.empty())
    shares.emplace(0, 0);
  return shares;
}

} // namespace cuopt
