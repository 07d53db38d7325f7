#pragma once

#include "passes/Passes.h"
#include "passes/analysis/Unit.h"

namespace cuopt {

/// An expression, with the unit and the function that it stands in.
template <typename Node> struct Located {
  const Unit *unit = nullptr;
  const FunctionDecl *function = nullptr;
  const Node *node = nullptr;

  Located<Expr> with(const Expr *other) const { return {unit, function, other}; }
  [[noreturn]] void decline(const llvm::Twine &reason) const {
    unit->decline(node->getBeginLoc(), reason);
  }
};

using Launch = Located<CUDAKernelCallExpr>;

/// A kernel as one unit compiles it, with one set of template arguments.
struct Instance {
  const Unit *unit = nullptr;
  const FunctionDecl *function = nullptr;
};

/// One __global__ definition in the user's text.
struct Kernel {
  KernelId id;
  unsigned line = 0;
  std::vector<Instance> instances;
};

/// The facts that span translation units. Questions that cannot be answered throw Declined.
class Program {
public:
  Program(std::vector<std::shared_ptr<const Unit>> units, Surroundings surroundings);

  const std::vector<std::shared_ptr<const Unit>> &units() const { return units_; }
  std::size_t indexOf(const Unit &unit) const;
  const std::vector<Kernel> &kernels() const { return kernels_; }

  /// Every mention of a variable or function. Declines if code that was not parsed, or an
  /// inactive #if branch, may mention it too.
  std::vector<Located<Expr>> mentions(const Unit &unit, const NamedDecl *decl) const;
  /// Every call of a host or device function; declines if its address is taken.
  std::vector<Located<CallExpr>> calls(const Unit &unit, const FunctionDecl *function) const;
  /// Every argument that a parameter receives.
  std::vector<Located<Expr>> arguments(const Unit &unit, const ParmVarDecl *parameter) const;
  /// Every launch, also through local function pointers. There is at least one.
  std::vector<Launch> launches(const Instance &instance) const;

  /// Declines if an edit to the file could reach code that was not parsed.
  void requireEditable(const std::string &path) const;
  /// Whether any configuration of the project may define a macro of this name.
  bool mayBeMacro(StringRef name) const;
  /// Whether the name occurs anywhere in the project or the headers it includes.
  bool isNameTaken(StringRef name) const;

private:
  void findKernels(const Unit &unit);
  std::optional<std::string> findMissingDefinition() const;
  void requireAllMentionsSeen(const Unit &unit, const NamedDecl *decl) const;
  void addLaunches(const Located<Expr> &mention, std::set<const VarDecl *> &followed,
                   std::vector<Launch> &launches) const;

  std::vector<std::shared_ptr<const Unit>> units_;
  Surroundings surroundings_;
  std::vector<Kernel> kernels_;
  /// Declarations with external linkage, by their USR.
  std::multimap<std::string, std::pair<const Unit *, const Decl *>> external_;
  /// Shows that sources exist which nobody told us about.
  std::optional<std::string> missingDefinition_;
};

} // namespace cuopt
