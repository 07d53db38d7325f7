#include "rewriter/verify/Timing.h"

#include <algorithm>

namespace cuopt {

double Timing::median() const {
  if (nanoseconds.empty())
    return 0;
  std::vector<double> sorted = nanoseconds;
  std::ranges::sort(sorted);
  return (sorted[sorted.size() / 2] + sorted[(sorted.size() - 1) / 2]) / 2;
}

double Timing::noise() const {
  if (median() == 0)
    return 0;
  const auto [fastest, slowest] = std::ranges::minmax(nanoseconds);
  return (slowest - fastest) / median();
}

// A few runs can agree by chance, and nobody wants to review a patch for less.
double requiredGain(const Timing &before, const Timing &after) {
  constexpr double kLeast = 0.03;
  return std::max(kLeast, before.noise() + after.noise());
}

double speedup(const Timing &before, const Timing &after) {
  return after.median() > 0 ? before.median() / after.median() : 0;
}

} // namespace cuopt
