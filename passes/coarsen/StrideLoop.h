#pragma once

#include "passes/analysis/KernelFacts.h"

namespace cuopt {

/// `for (i = start; i < n; i += step)`, or the same as a while loop, in which the threads of the
/// grid or of a block take the elements in turn.
struct StrideLoop {
  const Stmt *loop = nullptr;
  const Stmt *body = nullptr;
  const VarDecl *counter = nullptr;
  /// Null if the counter has its first value before the loop.
  const Expr *start = nullptr;
  const Expr *step = nullptr;
  const Expr *limit = nullptr;
  /// A while loop's last statement.
  const Stmt *advance = nullptr;
  bool overGrid = false;
};

/// The statement as a grid-stride or block-stride loop, if it is one.
std::optional<StrideLoop> strideLoopOf(const KernelFacts &facts, const Stmt *stmt);

} // namespace cuopt
