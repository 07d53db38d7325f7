#pragma once

#include "passes/analysis/Clang.h"

namespace cuopt {

class Body;

/// Nothing where C++ gives no answer, as for a division by zero.
std::optional<std::int64_t> applyOperator(BinaryOperatorKind kind, std::int64_t left,
                                          std::int64_t right);

/// Computes integer expressions as one thread of a one-dimensional block would. Running an index
/// calculation tells what it means, however it is spelled. Declines on anything else.
class Evaluator {
public:
  Evaluator(const Body &body, std::int64_t thread, std::int64_t blockSize)
      : body_(body), thread_(thread), blockSize_(blockSize) {}

  std::int64_t evaluate(const Expr *expr);
  void set(const VarDecl *variable, std::int64_t value) {
    variables_[variable] = value;
    defined_.clear();
  }
  std::int64_t get(const VarDecl *variable) const { return variables_.at(variable); }

private:
  std::optional<std::int64_t> compute(const Expr *expr);
  std::optional<std::int64_t> computeUnary(const UnaryOperator *unary);
  std::optional<std::int64_t> computeBinary(const BinaryOperator *binary);
  std::optional<std::int64_t> computeCall(const CallExpr *call);
  std::optional<std::int64_t> assign(const Expr *target, std::optional<std::int64_t> value);
  std::int64_t wrap(std::int64_t value, QualType type) const;

  const Body &body_;
  std::int64_t thread_;
  std::int64_t blockSize_;
  std::map<const VarDecl *, std::int64_t> variables_;
  /// The locals computed from their definitions since a variable last changed.
  std::map<const VarDecl *, std::int64_t> defined_;
};

} // namespace cuopt
