#include "passes/stage-strided/Strides.h"

namespace cuopt {
namespace {

constexpr std::int64_t kLargestElement = 16;
constexpr std::int64_t kLargestHarmlessStride = 4;

/// The form whose step from lane to lane a variable shares: the start of a grid-stride loop.
std::optional<IndexForm> startOf(const KernelFacts &facts, const VarDecl *variable) {
  for (const ForStmt *loop : findAll<ForStmt>(facts.body.root()))
    if (const auto counted = countedLoop(facts.body, loop); counted && counted->counter == variable)
      return formOf(facts.body, counted->start);
  return std::nullopt;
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
  const std::int64_t size = facts.body.context().getTypeSizeInChars(type).getQuantity();
  return size <= kLargestElement ? std::optional(size) : std::nullopt;
}

bool isStrided(const KernelFacts &facts, const IndexForm &offset, std::int64_t size) {
  IndexForm stride = offset.coefficientOf(kThreadX);
  for (const Atom &atom : offset.atoms()) {
    const auto *variable = std::get_if<const VarDecl *>(&atom);
    if (!variable || facts.uniformity.isUniform(atom))
      continue;
    if (const auto start = startOf(facts, *variable))
      stride = stride + offset.coefficientOf(atom) * start->coefficientOf(kThreadX);
  }
  const auto constant = stride.constant();
  return !constant || std::abs(*constant) > kLargestHarmlessStride * size;
}

std::string derivedName(const VarDecl *base, StringRef suffix) {
  const StringRef name = base->getName().rtrim('_');
  return name.contains('_') ? (name + "_" + suffix.lower()).str() : (name + suffix).str();
}

} // namespace cuopt
