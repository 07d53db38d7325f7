#pragma once

#include "passes/accumulate/UpdatedElement.h"

namespace cuopt {

/// An element that can live in a register during a loop.
struct Accumulator {
  UpdatedElement element;
  const Stmt *loop = nullptr;
  /// The accesses that the register stands in for, in the loop and just after it.
  std::vector<const Expr *> uses;
  /// An assignment before the loop that can set the register instead.
  const BinaryOperator *opening = nullptr;
  /// An assignment after the loop that serves as the store.
  const BinaryOperator *closing = nullptr;
  /// The original accesses the element if these loops are entered; with none, it always does.
  std::vector<const Stmt *> entered;
  /// Only the run can tell whether the original accesses the element, so it is loaded at first use.
  bool lazy = false;
};

/// Each for the outermost loop that allows it, outer loops first. Adds why others were left.
std::vector<Accumulator> findAccumulators(const KernelFacts &facts, Proposal &proposal);

} // namespace cuopt
