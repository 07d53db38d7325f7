// Loops over a row whose rounds can be dealt out to several lanes.
#pragma once

#include "passes/analysis/UnitLoop.h"

namespace cuopt {

/// A local into which each round folds a value: `sum += x`, `top = fmaxf(top, x)`.
struct Fold {
  const VarDecl *variable = nullptr;
  /// The call of min or max; null for a sum.
  const CallExpr *choice = nullptr;

  bool isExact() const { return choice || variable->getType()->isIntegerType(); }
};

struct SharedRounds {
  UnitLoop loop;
  std::vector<Fold> folds;

  bool isExact() const { return llvm::all_of(folds, std::mem_fn(&Fold::isExact)); }
};

/// Nothing if the loop walks no row. Declines if one round depends on another, other than by folds.
std::optional<SharedRounds> sharedRounds(const KernelFacts &facts, const Stmt *loop);

} // namespace cuopt
