#pragma once

#include "passes/analysis/Program.h"

namespace cuopt {

/// The parameter lists that must agree on a kernel's type: those of its declarations in all units,
/// and of its explicit instantiations.
class Signature {
public:
  Signature(const Program &program, const Kernel &kernel);

  /// Edits that make a pointer parameter __restrict__, and point to const if that is wanted and
  /// every list allows it. Declines if the definition hides the parameter in a macro.
  std::vector<Edit> qualify(unsigned parameter, bool wantsConst) const;

private:
  struct Declaration {
    const Unit *unit = nullptr;
    const FunctionDecl *function = nullptr;
  };

  /// The text `name<...>(` of an explicit instantiation, which the AST does not keep.
  struct Instantiation {
    const SourceFile *file = nullptr;
    std::vector<Span> parameters;
  };

  bool isOnlyLaunched(const Kernel &kernel) const;
  bool findInstantiations(const Unit &unit, StringRef name);
  std::vector<Edit> edit(const Declaration &declaration, unsigned parameter, bool addsConst) const;
  std::vector<Edit> editAll(unsigned parameter, bool addsConst) const;

  const Program &program_;
  std::vector<Declaration> declarations_;
  std::vector<Instantiation> instantiations_;
  /// Whether all that depends on the kernel's type is among these.
  bool typeMayChange_ = true;
};

} // namespace cuopt
