#pragma once

#include "passes/analysis/Body.h"

namespace cuopt {

/// A test, and how it came out.
struct Outcome {
  const Expr *test = nullptr;
  bool holds = true;
};

/// The parts of a test, with `&&`, `||` and `!` taken apart where that is certain.
std::vector<Outcome> outcomesOf(const Expr *test, bool holds);

/// The tests that a thread passed on its way to a statement: those of the branches and loops around
/// it, and of earlier jumps. Their variables may have changed since.
std::vector<Outcome> outcomesBefore(const Body &body, const Stmt *stmt);

/// An outcome that says `low < high`, or `low <= high` if it is not strict.
struct Inequality {
  const Expr *low = nullptr;
  const Expr *high = nullptr;
  bool strict = true;
};

/// Only for integers.
std::optional<Inequality> inequalityOf(Outcome outcome);

} // namespace cuopt
