#pragma once

#include "passes/analysis/KernelFacts.h"

namespace cuopt {

/// A loop that counts up by one and does nothing but add to some totals, so that its rounds can run
/// in any order.
struct SumLoop {
  struct Total {
    /// A local, or memory at an address that the loop does not change.
    const Expr *lvalue = nullptr;
    /// Its mentions in the statements that add to it.
    std::vector<const Stmt *> mentions;
  };

  CountedLoop counted;
  const Expr *bound = nullptr;
  std::vector<Total> totals;

  bool isMention(const Stmt *node) const;
};

/// Nothing if the loop adds to no total.
std::optional<SumLoop> findTotals(const Body &body, const ForStmt *loop);

/// Declines if the loop does more than add to its totals, or if a round can see them.
void requireIndependentRounds(const KernelFacts &facts, const SumLoop &sum);

} // namespace cuopt
