#pragma once

#include "passes/analysis/KernelFacts.h"

namespace cuopt {

/// One place in global memory that a loop writes, and how other code relates to it.
class UpdatedElement {
public:
  UpdatedElement(const KernelFacts &facts, const Access &write) : facts_(&facts), write_(write) {}

  const Expr *expr() const { return write_.expr; }
  const VarDecl *root() const { return write_.address.root; }

  /// Whether the access is to this very element, given that it stays put.
  bool isNamedBy(const Access &access) const;
  /// Whether its address can be computed before the code, and is the same all through it.
  bool staysPutIn(const Stmt *code) const;
  /// The code's accesses to it. Declines if the code may also reach it in another way, or lets
  /// another thread do so.
  std::vector<const Expr *> usesIn(const Stmt *code) const;

private:
  bool isApartFrom(const Access &access) const;
  bool isSkippedByLoop(const IndexForm &distance, const Expr *place) const;

  const KernelFacts *facts_;
  Access write_;
};

/// Whether the code leaves the value of an expression alone, or the address of an lvalue. Locals
/// that the code declares count by their definitions.
bool isInvariantIn(const KernelFacts &facts, const Expr *expr, const Stmt *code);

/// Where the constants in an expression, or behind its locals, can be set by -D or #if.
std::set<SourceLocation> settingsOf(const Body &body, const Expr *expr);

/// Whether the tests on the way to a place show that an integer is above zero there.
bool isPositiveAt(const Body &body, const Expr *integer, const Stmt *place);

} // namespace cuopt
