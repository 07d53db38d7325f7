#include "passes/analysis/Evaluator.h"

#include "passes/analysis/Body.h"

#include <llvm/Support/CheckedArithmetic.h>

namespace cuopt {

std::optional<std::int64_t> applyOperator(BinaryOperatorKind kind, std::int64_t left,
                                          std::int64_t right) {
  const bool canShift = right >= 0 && right < 32;
  switch (kind) {
  case BO_Add:
    return llvm::checkedAdd(left, right);
  case BO_Sub:
    return llvm::checkedSub(left, right);
  case BO_Mul:
    return llvm::checkedMul(left, right);
  case BO_Div:
    return right > 0 ? std::optional(left / right) : std::nullopt;
  case BO_Rem:
    return right > 0 ? std::optional(left % right) : std::nullopt;
  case BO_Shl:
    return canShift ? llvm::checkedMul(left, std::int64_t{1} << right) : std::nullopt;
  case BO_Shr:
    return canShift ? std::optional(left >> right) : std::nullopt;
  case BO_And:
    return left & right;
  case BO_Or:
    return left | right;
  case BO_Xor:
    return left ^ right;
  case BO_LT:
    return left < right;
  case BO_GT:
    return left > right;
  case BO_LE:
    return left <= right;
  case BO_GE:
    return left >= right;
  case BO_EQ:
    return left == right;
  case BO_NE:
    return left != right;
  default:
    return std::nullopt;
  }
}

std::int64_t Evaluator::evaluate(const Expr *expr) {
  std::optional<std::int64_t> value;
  if (expr->getType()->isIntegralOrEnumerationType())
    value = compute(expr->IgnoreParens());
  if (!value)
    value = constantOf(expr, body_.context());
  // The largest 64-bit unsigned values do not fit.
  if (value)
    value = wrap(*value, expr->getType());
  body_.unit().require(value && (*value >= 0 || expr->getType()->isSignedIntegerType()), expr,
                       "an index or bound depends on values that are not known before run time");
  return *value;
}

std::optional<std::int64_t> Evaluator::compute(const Expr *expr) {
  if (const auto coordinate = coordinateOf(expr)) {
    if (coordinate->of == Coordinate::Thread)
      return coordinate->axis == 0 ? thread_ : 0;
    if (coordinate->of == Coordinate::BlockSize)
      return coordinate->axis == 0 ? blockSize_ : 1;
    return std::nullopt;
  }
  if (const auto *cast = dyn_cast<CastExpr>(expr))
    return cast->getSubExpr()->getType()->isIntegralOrEnumerationType()
               ? std::optional(evaluate(cast->getSubExpr()))
               : std::nullopt;
  if (const VarDecl *variable = variableOf(expr)) {
    if (variables_.contains(variable))
      return get(variable);
    const Expr *definition = body_.definition(variable);
    if (!definition)
      return std::nullopt;
    if (!defined_.contains(variable))
      defined_.emplace(variable, evaluate(definition));
    return defined_.at(variable);
  }
  if (const auto *choice = dyn_cast<ConditionalOperator>(expr))
    return evaluate(evaluate(choice->getCond()) ? choice->getTrueExpr() : choice->getFalseExpr());
  if (const auto *unary = dyn_cast<UnaryOperator>(expr))
    return computeUnary(unary);
  if (const auto *binary = dyn_cast<BinaryOperator>(expr))
    return computeBinary(binary);
  if (const auto *call = dyn_cast<CallExpr>(bare(expr)))
    return computeCall(call);
  return std::nullopt;
}

std::optional<std::int64_t> Evaluator::computeUnary(const UnaryOperator *unary) {
  const std::int64_t operand = evaluate(unary->getSubExpr());
  if (unary->isIncrementDecrementOp()) {
    const auto after = assign(unary->getSubExpr(), operand + (unary->isIncrementOp() ? 1 : -1));
    return after && unary->isPostfix() ? operand : after;
  }
  switch (unary->getOpcode()) {
  case UO_Minus:
    return -operand;
  case UO_Not:
    return ~operand;
  case UO_LNot:
    return !operand;
  default:
    return std::nullopt;
  }
}

std::optional<std::int64_t> Evaluator::computeBinary(const BinaryOperator *binary) {
  const Expr *left = binary->getLHS();
  const Expr *right = binary->getRHS();
  switch (binary->getOpcode()) {
  case BO_LAnd:
    return evaluate(left) && evaluate(right);
  case BO_LOr:
    return evaluate(left) || evaluate(right);
  case BO_Assign:
    return assign(left, evaluate(right));
  default:
    break;
  }
  const std::int64_t first = evaluate(left);
  if (!binary->isCompoundAssignmentOp())
    return applyOperator(binary->getOpcode(), first, evaluate(right));
  const BinaryOperatorKind kind = BinaryOperator::getOpForCompoundAssignment(binary->getOpcode());
  return assign(left, applyOperator(kind, first, evaluate(right)));
}

std::optional<std::int64_t> Evaluator::computeCall(const CallExpr *call) {
  const auto *method = dyn_cast_or_null<CXXMethodDecl>(call->getDirectCallee());
  if (!method || method->getParent()->getName() != "thread_block")
    return std::nullopt;
  const StringRef name = libraryName(call);
  if (name == "thread_rank")
    return thread_;
  return name == "size" || name == "num_threads" ? std::optional(blockSize_) : std::nullopt;
}

std::optional<std::int64_t> Evaluator::assign(const Expr *target,
                                              std::optional<std::int64_t> value) {
  const auto variable = variables_.find(variableOf(target));
  if (!value || variable == variables_.end())
    return std::nullopt;
  set(variable->first, wrap(*value, target->getType()));
  return variable->second;
}

std::int64_t Evaluator::wrap(std::int64_t value, QualType type) const {
  if (type->isBooleanType())
    return value != 0;
  const unsigned bits = body_.context().getIntWidth(type);
  if (bits >= 64)
    return value;
  return type->isSignedIntegerOrEnumerationType() ? llvm::SignExtend64(value, bits)
                                                  : value & ((std::int64_t{1} << bits) - 1);
}

} // namespace cuopt
