#pragma once

#include "passes/edit/Editor.h"
#include "passes/stage-strided/TransposeMatch.h"

namespace cuopt {

/// Writes a transposed access, and the guards before it, as another thread would compute them.
class Peer {
public:
  /// Gives the peer's text for a coordinate or a global index.
  using Coordinates = std::function<std::optional<std::string>(const Stmt *)>;

  /// With `seesLocals`, the code stands at the anchor and can name the uniform locals before it.
  Peer(const KernelFacts &facts, const Transpose &transpose, Editor &editor, bool seesLocals,
       Coordinates coordinates)
      : facts_(facts), transpose_(transpose), editor_(editor), seesLocals_(seesLocals),
        coordinates_(std::move(coordinates)) {}

  /// Declares the peer's copy of a local with this value, and returns its name.
  std::string copy(const VarDecl *variable, const std::string &value);
  bool hasCopyOf(const VarDecl *variable) const { return names_.contains(variable); }
  /// The statement that moves the element to or from a slot, if the peer passes `conditions` and
  /// the kernel's guards.
  std::string exchangeWith(const std::string &slot, std::vector<std::string> conditions);
  /// The declarations that must come before that statement.
  const std::vector<std::string> &locals() const { return locals_; }

private:
  std::optional<std::string> textFor(const Stmt *node);
  std::string text(const Expr *expr);

  const KernelFacts &facts_;
  const Transpose &transpose_;
  Editor &editor_;
  bool seesLocals_;
  Coordinates coordinates_;
  std::vector<std::string> locals_;
  std::map<const VarDecl *, std::string> names_;
};

} // namespace cuopt
