#include "passes/coarsen/Lanes.h"

#include "passes/edit/Reindexer.h"

namespace cuopt {
namespace {

/// `blockIdx` and its kin as a whole.
bool namesAllAxes(const Stmt *stmt) {
  const auto *reference = dyn_cast<DeclRefExpr>(stmt);
  const CXXRecordDecl *type = reference ? reference->getType()->getAsCXXRecordDecl() : nullptr;
  return type && type->getName().starts_with("__cuda_builtin_");
}

/// Collects the indices. The result is false if one of their coordinates appears elsewhere.
class Finder {
public:
  Finder(const Body &body, unsigned gridAxis) : body_(body), lanes_{{}, gridAxis} {}

  std::optional<LaneIndex> find() {
    lanes_.uses.wide = lanes_.gridAxis == 0;
    return visit(body_.root(), true) && !lanes_.uses.indices.empty() ? std::optional(lanes_)
                                                                     : std::nullopt;
  }

private:
  bool isIndex(const Stmt *stmt) const {
    // A macro that stands for an index has parentheses around it, and is replaced as a whole.
    const auto *inMacro = stmt->getBeginLoc().isMacroID() ? dyn_cast<ParenExpr>(stmt) : nullptr;
    const auto *sum = dyn_cast<BinaryOperator>(inMacro ? inMacro->IgnoreParens() : stmt);
    const bool spelledOut = sum && llvm::none_of(findAll<DeclRefExpr>(sum), variableOf) &&
                            findAll<IntegerLiteral>(sum).empty();
    return spelledOut && sum->getType()->isIntegerType() &&
           formOf(body_, sum) == globalIndexForm(lanes_.gridAxis, 0);
  }

  bool visit(const Stmt *stmt, bool inKernel) {
    if (!stmt || isa<UnaryExprOrTypeTraitExpr>(stmt))
      return true;
    if (inKernel && isIndex(stmt)) {
      lanes_.uses.indices.push_back(cast<Expr>(stmt));
      return true;
    }
    if (const auto coordinate = coordinateOf(stmt)) {
      const bool ofBlock =
          coordinate->of == Coordinate::Thread || coordinate->of == Coordinate::BlockSize;
      return coordinate->axis != (ofBlock ? 0 : lanes_.gridAxis);
    }
    if (const auto *argument = dyn_cast<CXXDefaultArgExpr>(stmt))
      return visit(argument->getExpr(), false);
    const auto *built = dyn_cast<CXXConstructExpr>(stmt);
    if (namesAllAxes(stmt) || (built && !built->getConstructor()->isTrivial()) ||
        isa<CXXDefaultInitExpr>(stmt))
      return false;
    const auto *call = dyn_cast<CallExpr>(stmt);
    const FunctionDecl *callee = call ? call->getDirectCallee() : nullptr;
    if (callee && called_.insert(callee).second && !visit(callee->getBody(), false))
      return false;
    return llvm::all_of(stmt->children(),
                        [&](const Stmt *child) { return visit(child, inKernel); });
  }

  const Body &body_;
  LaneIndex lanes_;
  std::set<const FunctionDecl *> called_;
};

} // namespace

LaneIndex laneIndexOf(const KernelFacts &facts) {
  facts.body.requirePlainCode();
  try {
    return {flatThreads(facts).axes[0]};
  } catch (const Declined &) {
    const bool shares = llvm::any_of(facts.effects.accesses, [](const Access &access) {
      return access.atomic || access.address.isShared() || !access.address.root;
    });
    if (!shares && !facts.effects.synchronizes())
      for (unsigned gridAxis = 0; gridAxis < 3; ++gridAxis)
        if (const auto lanes = Finder(facts.body, gridAxis).find())
          return *lanes;
    throw;
  }
}

} // namespace cuopt
