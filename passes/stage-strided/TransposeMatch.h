#pragma once

#include "passes/analysis/KernelFacts.h"

namespace cuopt {

/// A transposed access, and the code around it that all threads of the block can pass together.
struct Transpose {
  Access access;
  std::int64_t size = 0;
  /// The outermost statement around the access that not all threads enter alike.
  const Stmt *host = nullptr;
  /// The early returns before it, and the conditions of the branches inside it.
  std::vector<const IfStmt *> returns;
  std::vector<const Expr *> conditions;

  const Expr *element() const { return access.expr->IgnoreParenImpCasts(); }
  /// Up to here all threads of the block are present.
  const Stmt *anchor() const { return returns.empty() ? host : returns.front(); }
};

/// Whether the access is contiguous along threadIdx.y, but strided along x.
bool isTransposed(const KernelFacts &facts, const Access &access, std::int64_t size);

/// Declines unless another thread of the block could make the access.
Transpose matchTranspose(const KernelFacts &facts, const Access &access, std::int64_t size);

} // namespace cuopt
