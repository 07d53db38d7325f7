#pragma once

#include "passes/analysis/Clang.h"

namespace cuopt {

/// What is done to the object that an lvalue names.
struct Usage {
  enum Kind {
    /// Named but not touched, as in `(void)x` or `sizeof x`.
    None,
    Read,
    Write,
    /// Read and written: `+=`, `++`.
    Update,
    /// Its address is taken, or a reference variable is bound to it.
    Address,
    /// Passed by mutable reference, or used in a way that is not understood.
    Lent,
  };

  Kind kind = Lent;
  /// The lvalue with the members and subscripts applied to it: `a.b[1]` for `a`.
  const Expr *whole = nullptr;
  /// The assignment, call, operator or declaration that uses it.
  const Stmt *user = nullptr;

  bool mayModify() const { return kind != None && kind != Read; }
  /// The right side, if the whole object or a member is plainly assigned.
  const Expr *assigned() const;
};

Usage usageOf(const Expr *lvalue, const ParentMap &parents);

/// One mention of a variable or function.
struct Use {
  /// A DeclRefExpr, or a MemberExpr for a method.
  const Expr *reference = nullptr;
  /// Null outside function bodies.
  const FunctionDecl *function = nullptr;
};

/// All mentions in the user's code of one unit, with templates as they are instantiated.
class UseIndex {
public:
  explicit UseIndex(ASTContext &context);

  const std::vector<Use> &of(const Decl *decl) const;
  const std::map<const Decl *, std::vector<Use>> &all() const { return uses_; }
  /// Functions with a body, and variables at namespace scope, in source order.
  const std::vector<const FunctionDecl *> &functions() const { return functions_; }
  const std::vector<const VarDecl *> &globals() const { return globals_; }
  /// Functions whose body is a template's pattern.
  const std::vector<const FunctionDecl *> &patterns() const { return patterns_; }

  const ParentMap &parents(const FunctionDecl *function) const;
  Usage usage(const Use &use) const;
  /// The nearest ancestor that is not a parenthesis or a cast.
  const Stmt *consumer(const Stmt *stmt, const FunctionDecl *function) const;

private:
  class Collector;

  std::map<const Decl *, std::vector<Use>> uses_;
  std::vector<const FunctionDecl *> functions_;
  std::vector<const FunctionDecl *> patterns_;
  std::vector<const VarDecl *> globals_;
  mutable std::map<const FunctionDecl *, std::unique_ptr<ParentMap>> parents_;
};

} // namespace cuopt
