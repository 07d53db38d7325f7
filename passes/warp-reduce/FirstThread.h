// Code that only the first thread of a block runs.
#pragma once

#include "passes/analysis/KernelFacts.h"

namespace cuopt {

/// Whether, in a one-dimensional block of any size, the condition has this value for thread 0 and
/// for no other.
bool picksFirstThread(const Body &body, const Expr *condition, bool value);

/// Statements that only the first thread of a block runs.
struct FirstThreadRegion {
  std::vector<const Stmt *> statements;
  /// The `if` around them, or the one that turns the others away; null in a block of one thread.
  const IfStmt *gate = nullptr;
  bool gateReturns = false;
  const Expr *threadTest = nullptr;
  /// The test also picks the first block.
  bool ofGrid = false;
};

std::optional<FirstThreadRegion> regionAround(const KernelFacts &facts, const ForStmt *loop);

} // namespace cuopt
