#pragma once

#include "passes/analysis/Body.h"

namespace cuopt {

/// Loads that move to the head of a loop, each with its turn there.
using HoistedLoads = std::map<const Expr *, std::size_t>;

/// In `a * b + c * d` nvcc fuses into the addition the product whose operands are ready first, and
/// rounds the other. Finds a sum, in the loop or after it, where hoisting would swap the two.
const Expr *findSwappedFusion(const Body &body, const Stmt *loop, const HoistedLoads &hoisted);

/// A floating-point `*` or `*=`.
bool isProduct(const Expr *value);

} // namespace cuopt
