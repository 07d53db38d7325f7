#include "passes/analysis/Aliasing.h"

#include "passes/analysis/Tree.h"

namespace cuopt {
namespace {

/// The calls whose allocations a host pointer can point into.
class Provenance {
public:
  Provenance(const Program &program, const Located<Expr> &pointer) : program_(program) {
    add(pointer);
  }

  bool isDisjointFrom(const Provenance &other) const {
    return llvm::none_of(allocations_,
                         [&](auto call) { return other.allocations_.contains(call); });
  }

private:
  void add(const Located<Expr> &at) {
    const Expr *pointer = bare(at.node)->IgnoreParenCasts();
    const auto *binary = dyn_cast<BinaryOperator>(pointer);
    const auto *unary = dyn_cast<UnaryOperator>(pointer);
    if (pointer->isNullPointerConstant(at.unit->context(), Expr::NPC_ValueDependentIsNotNull))
      return;
    if (!pointer->getType()->isPointerType())
      at.decline("not a pointer");
    if (const VarDecl *variable = variableOf(pointer)) {
      addVariable(at, variable);
    } else if (binary && binary->isAdditiveOp()) {
      add(at.with(binary->getLHS()->getType()->isPointerType() ? binary->getLHS()
                                                               : binary->getRHS()));
    } else if (const auto *choice = dyn_cast<ConditionalOperator>(pointer)) {
      add(at.with(choice->getTrueExpr()));
      add(at.with(choice->getFalseExpr()));
    } else if (unary && unary->getOpcode() == UO_AddrOf &&
               isa<ArraySubscriptExpr>(bare(unary->getSubExpr()))) {
      add(at.with(cast<ArraySubscriptExpr>(bare(unary->getSubExpr()))->getBase()));
    } else {
      at.decline("unknown pointer");
    }
  }

  void addVariable(const Located<Expr> &at, const VarDecl *variable) {
    if (!seen_.insert(variable).second)
      return;
    if (variable->getType()->isReferenceType() || !variable->getDefinition())
      at.decline("set elsewhere");
    if (const auto *parameter = dyn_cast<ParmVarDecl>(variable))
      for (const Located<Expr> &argument : program_.arguments(*at.unit, parameter))
        add(argument);
    else if (variable->getAnyInitializer())
      add(at.with(variable->getAnyInitializer()));
    for (const Located<Expr> &mention : program_.mentions(*at.unit, variable))
      addWrite(mention, mention.unit->uses().usage({mention.node, mention.function}));
  }

  void addWrite(const Located<Expr> &mention, const Usage &usage) {
    if (!usage.mayModify() || usage.kind == Usage::Update)
      return;
    if (usage.assigned()) {
      add(mention.with(usage.assigned()));
      return;
    }
    const auto *call = dyn_cast_or_null<CallExpr>(
        usage.kind == Usage::Address ? mention.unit->uses().consumer(usage.user, mention.function)
                                     : usage.user);
    const StringRef name = libraryName(call);
    if (name.starts_with("cudaMalloc") && contains(call->getArg(0), mention.node)) {
      allocations_.insert(call);
    } else if (name == "swap" && call->getNumArgs() == 2) {
      add(mention.with(call->getArg(0)));
      add(mention.with(call->getArg(1)));
    } else {
      mention.decline("set elsewhere");
    }
  }

  const Program &program_;
  std::set<const VarDecl *> seen_;
  std::set<const CallExpr *> allocations_;
};

bool isRestricted(const VarDecl *variable) {
  return isa<ParmVarDecl>(variable) && variable->getType().isRestrictQualified();
}

/// Whether the parameter comes from cudaMalloc at every launch, and `other`, if it is a
/// parameter too, from other calls of it.
bool isAllocatedApart(const Program &program, const Instance &instance,
                      const ParmVarDecl *parameter, const ParmVarDecl *other) {
  return llvm::all_of(program.launches(instance), [&](const Launch &launch) {
    const auto provenance = [&](const ParmVarDecl *of) {
      return Provenance(program, launch.with(launch.node->getArg(of->getFunctionScopeIndex())));
    };
    const Provenance own = provenance(parameter);
    return !other || own.isDisjointFrom(provenance(other));
  });
}

} // namespace

bool mayAlias(const Program &program, const Instance &instance, const VarDecl *first,
              const VarDecl *second) {
  if (!first || !second || first->getCanonicalDecl() == second->getCanonicalDecl())
    return true;
  const bool firstShared = first->hasAttr<CUDASharedAttr>();
  const bool secondShared = second->hasAttr<CUDASharedAttr>();
  if (firstShared || secondShared)
    return firstShared && secondShared && first->hasExternalStorage() &&
           second->hasExternalStorage();
  if (isRestricted(first) || isRestricted(second))
    return false;
  if (!isa<ParmVarDecl>(first))
    std::swap(first, second);
  const auto *parameter = dyn_cast<ParmVarDecl>(first);
  return parameter &&
         !ifProved([&] {
            return isAllocatedApart(program, instance, parameter, dyn_cast<ParmVarDecl>(second));
          }).value_or(false);
}

} // namespace cuopt
