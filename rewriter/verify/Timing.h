#pragma once

#include <vector>

namespace cuopt {

/// A time measured in several runs.
struct Timing {
  std::vector<double> nanoseconds;

  double median() const;
  /// The distance from the fastest run to the slowest, as a share of the median.
  double noise() const;
};

/// The least share by which one timing must beat another to count as faster.
double requiredGain(const Timing &before, const Timing &after);
double speedup(const Timing &before, const Timing &after);

} // namespace cuopt
