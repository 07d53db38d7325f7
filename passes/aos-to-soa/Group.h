// The device arrays that must change layout together, and all the code that handles them.
#pragma once

#include "passes/analysis/Program.h"

namespace cuopt::soa {

/// A point in the user's text. Units and template instances that share the text agree on it.
using Place = std::pair<std::string, unsigned>;

Place placeOf(const Unit &unit, SourceLocation location);

/// How a type relates to a struct `S`. A reference has the shape of what it refers to.
enum class Shape {
  Other,
  /// `S`
  Element,
  /// `S *`
  Pointer,
  /// `S **` or `S *[N]`
  Handle,
};

Shape shapeOf(QualType type);
/// The `S` of a type's shape, or null.
const CXXRecordDecl *recordOf(QualType type);

/// A variable, or a function for its result, that will hold a view in place of a pointer or of a
/// reference to an element.
struct Holder {
  const Unit *unit = nullptr;
  const DeclaratorDecl *decl = nullptr;

  QualType type() const;
  [[noreturn]] void decline(const llvm::Twine &reason) const;
};

/// `base[index]`. Without an index it is `*base`, or the reference that `base` names.
struct Element {
  const Expr *base = nullptr;
  const Expr *index = nullptr;
};

/// An expression whose text must change.
struct Rewrite {
  enum Kind {
    /// `p[i].x` becomes `p.x[i]`.
    Field,
    /// `p[i]` becomes `p.load(i)`.
    Load,
    /// `p[i] = e` becomes `p.store(i, e)`.
    Store,
    /// `&p[i]`, or `p[i]` bound to a reference, becomes `p + i`.
    Address,
    /// `p + i` keeps its text, but needs the view's operator.
    Offset,
    /// `p` becomes `p.packed`, where only its identity or its type matters.
    Packed,
    /// `nullptr` becomes an empty view.
    Null,
    /// `(void *)p` becomes `p`.
    Uncast,
    /// A call of the CUDA runtime goes to the helper that stands in for it.
    Call,
  };

  Kind kind = Field;
  Located<Expr> at;
  Element element;
  /// For Field: the members and subscripts applied to the element, innermost first.
  std::vector<const Expr *> path;
  /// For Call: the argument that is a view.
  unsigned argument = 0;
};

struct Group {
  const Unit *unit = nullptr;
  const CXXRecordDecl *record = nullptr;
  /// As written: prototypes too, and a template's pattern in place of its instances.
  std::map<Place, Holder> declarations;
  std::vector<Rewrite> rewrites;
  std::set<KernelId> kernels;

  Place recordPlace() const { return placeOf(*unit, record->getLocation()); }
};

/// Everything that a kernel's parameter comes from or goes to. Declines unless every use is
/// understood.
Group groupOf(const Program &program, const Holder &parameter);

} // namespace cuopt::soa
