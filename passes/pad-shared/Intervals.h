#pragma once

#include "passes/analysis/Conditions.h"
#include "passes/analysis/KernelFacts.h"

namespace cuopt {

/// The integers from `low` to `high`. Either end may lie beyond any index, which stands for no
/// bound.
struct Interval {
  static constexpr std::int64_t kFar = std::int64_t{1} << 30;

  std::int64_t low = -kFar;
  std::int64_t high = kFar;

  std::optional<std::int64_t> only() const {
    return low == high && std::abs(low) < kFar ? std::optional(low) : std::nullopt;
  }
};

/// Bounds the integers of a kernel at one place in it.
class Intervals {
public:
  /// For all threads of a launch, at any time.
  Intervals(const KernelFacts &facts, const Stmt *place, const BlockShape &block);
  /// For one thread of the first block, in the first round of each loop.
  Intervals(const KernelFacts &facts, const Stmt *place, const BlockShape &block, unsigned thread);

  Interval of(const Expr *integer) const;
  /// Whether a test on the way to the place is certain to keep the thread from it.
  bool isExcluded() const;

private:
  Interval compute(const Expr *expr) const;
  Interval ofCoordinate(Coordinate coordinate) const;
  Interval ofVariable(const VarDecl *variable) const;
  Interval ofCounter(const CountedLoop &counted) const;
  Interval narrowed(const Expr *expr, Interval interval) const;

  const KernelFacts &facts_;
  const Stmt *place_;
  const BlockShape &block_;
  std::optional<unsigned> thread_;
  std::vector<Outcome> outcomes_;
  /// The tests being applied, which must not be applied to their own bounds.
  mutable std::set<const Expr *> applying_;
};

} // namespace cuopt
