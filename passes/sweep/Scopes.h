#pragma once

#include "passes/edit/Editor.h"
#include "passes/sweep/Sweep.h"

namespace cuopt {

/// A block of new code that does the work of some original thread, not its own.
struct Scope {
  /// That thread's global indices, as unsigned arithmetic, and the loop's counter.
  std::array<std::string, 2> index;
  std::string counter;
  /// The user's locals that the code written so far names.
  std::set<const VarDecl *> needs;
};

/// Writes the user's code of a sweep into scopes. The code keeps its words, macros included,
/// because each scope declares again the indices and locals that it names.
class Scopes {
public:
  using Replacement = llvm::function_ref<std::string(const Operand &)>;

  Scopes(const KernelFacts &facts, const Sweep &sweep, Editor &editor);

  /// What follows each local that a thread now has several of, as in `sum[u][v]`.
  void setSubscript(std::string subscript) { subscript_ = std::move(subscript); }

  /// The statements that are the same for the whole block.
  std::string common();
  /// Declares the locals that outlive the loop, each with `extents` after its name.
  std::string state(const std::string &extents);
  /// What the scope needs; call it after all its code is written.
  std::string declarations(const Scope &scope);

  /// The tests that a thread must pass, of those along `axes`, or all if that is all axes.
  std::string guard(Scope &scope, Axes axes) const;
  std::string expression(Scope &scope, const Expr *expr) const;
  std::string before(Scope &scope);
  std::string round(Scope &scope, Replacement replacement);
  std::string after(Scope &scope);
  std::string commentsBeforeLoop() const { return comments_.at(sweep_.loop.loop); }

  /// The parameter that counts the original threads; empty if a guard makes it needless.
  const std::string &extent(unsigned axis) const { return extents_.at(axis); }
  /// Whether the user computes the index in 64 bits.
  bool isWide(unsigned axis) const;
  std::string typeOf(const VarDecl *variable) const;

private:
  std::optional<std::string> rename(Scope &scope, const Stmt *node) const;
  std::string statement(Scope &scope, const Stmt *stmt, Replacement replacement = {}) const;
  std::string assignments(Scope &scope, const DeclStmt *declaration) const;
  std::string withComments(const Stmt *stmt, const std::string &code) const;
  bool isTemporary(const VarDecl *variable) const;
  bool keepsDeclaration(const VarDecl *variable) const;
  bool isUsedOutside(const VarDecl *variable, ArrayRef<const Stmt *> parts) const;

  const KernelFacts &facts_;
  const Body &body_;
  const Sweep &sweep_;
  Editor &editor_;
  std::string subscript_;
  std::array<std::string, 2> extents_;
  /// The comments above each statement; under null, those after the last.
  std::map<const Stmt *, std::string> comments_;
  std::set<const Stmt *> commented_;
  /// Declarations in the loop that served only the operands' addresses.
  std::set<const Stmt *> unused_;
};

} // namespace cuopt
