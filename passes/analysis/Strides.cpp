#include "passes/analysis/Strides.h"

namespace cuopt {
namespace {

constexpr std::int64_t kLargestElement = 16;
constexpr std::int64_t kLargestHarmlessStride = 4;

/// How a variable that changes differs from lane to lane: by its start, and by what is added to
/// it. That covers grid-stride loops and `row += i * n`. It is an estimate, and proves nothing.
IndexForm laneStepOf(const Body &body, const VarDecl *variable) {
  const QualType pointee = variable->getType()->getPointeeType();
  if (pointee.isNull() ? !variable->getType()->isIntegerType() : pointee->isIncompleteType())
    return {};
  const auto valueOf = [&](const Expr *value) {
    return pointee.isNull() ? formOf(body, value) : targetOf(body, value).offset;
  };
  const IndexForm unit(pointee.isNull() ? 1
                                        : body.context().getTypeSizeInChars(pointee).getQuantity());
  IndexForm sum = variable->hasInit() && !isa<ParmVarDecl>(variable) ? valueOf(variable->getInit())
                                                                     : IndexForm();
  for (const Usage &change : body.changes(variable))
    if (const auto *binary = dyn_cast_or_null<BinaryOperator>(change.user);
        binary && binary->getOpcode() == BO_AddAssign)
      sum = sum + formOf(body, binary->getRHS()) * unit;
    else if (change.assigned())
      sum = sum + valueOf(change.assigned());
  return sum.coefficientOf(kThreadX);
}

} // namespace

std::optional<std::int64_t> stageableSize(const KernelFacts &facts, const Access &access) {
  const Expr *element = access.expr->IgnoreParenImpCasts();
  const QualType type = element->getType();
  const CXXRecordDecl *record = type->getAsCXXRecordDecl();
  if (!isa<ArraySubscriptExpr, UnaryOperator>(element) || !access.address.root ||
      access.address.isShared() || access.reads == access.writes || type.isVolatileQualified() ||
      !(type->isArithmeticType() || (record && record->isTrivial())))
    return std::nullopt;
  // A function of the user's could look beside an element that it gets by reference.
  const Stmt *user = facts.body.usage(element).user;
  const auto *copy = dyn_cast_or_null<CXXConstructExpr>(user);
  const auto *call = dyn_cast_or_null<CallExpr>(user);
  const FunctionDecl *callee = copy   ? copy->getConstructor()
                               : call ? call->getDirectCallee()
                                      : nullptr;
  if (const auto *member = dyn_cast_or_null<MemberExpr>(user))
    callee = dyn_cast<FunctionDecl>(member->getMemberDecl());
  if ((call && !callee) ||
      (callee && !callee->isTrivial() && facts.unit.fileOf(callee->getLocation())))
    return std::nullopt;
  const std::int64_t size = facts.body.context().getTypeSizeInChars(type).getQuantity();
  return size <= kLargestElement ? std::optional(size) : std::nullopt;
}

bool isStrided(const KernelFacts &facts, const IndexForm &offset, std::int64_t size) {
  IndexForm stride = offset.coefficientOf(kThreadX);
  for (const Atom &atom : offset.atoms()) {
    const auto *variable = std::get_if<const VarDecl *>(&atom);
    if (!variable || facts.uniformity.isUniform(atom))
      continue;
    stride = stride + offset.coefficientOf(atom) * laneStepOf(facts.body, *variable);
  }
  const auto constant = stride.constant();
  return !constant || std::abs(*constant) > kLargestHarmlessStride * size;
}

bool isRowOfItsOwn(const KernelFacts &facts, const IndexForm &offset, std::int64_t size,
                   const Expr *start) {
  const auto isLoaded = [&](const Atom &atom) {
    const auto *variable = std::get_if<const VarDecl *>(&atom);
    const auto *expr = std::get_if<const Expr *>(&atom);
    const Expr *value = variable ? facts.body.onlyValue(*variable) : expr ? *expr : nullptr;
    return value && !facts.uniformity.isUniform(atom) &&
           !effectsOf(facts.body, value).accesses.empty();
  };
  return isStrided(facts, offset, size) ||
         llvm::any_of((offset + formOf(facts.body, start)).atoms(), isLoaded);
}

std::string derivedName(const VarDecl *base, StringRef suffix) {
  const StringRef name = base->getName().rtrim('_');
  return name.contains('_') ? (name + "_" + suffix.lower()).str() : (name + suffix).str();
}

} // namespace cuopt
