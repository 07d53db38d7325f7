#pragma once

#include "passes/analysis/Program.h"

namespace cuopt {

/// A number computed from a kernel's original launch. One formula gives both the text at each
/// launch site and the value for a replay, so the two cannot disagree.
class LaunchSize {
public:
  // NOLINTNEXTLINE(google-explicit-constructor): constants are written as plain numbers.
  LaunchSize(std::int64_t constant = 1) : number_(constant) {}
  static LaunchSize grid(unsigned axis) { return {Grid, axis, {}}; }
  static LaunchSize block(unsigned axis) { return {Block, axis, {}}; }
  static LaunchSize dynamicShared() { return {Shared, 0, {}}; }
  /// The threads along an axis of the whole grid. `wide` computes it in 64 bits.
  static LaunchSize threads(unsigned axis, bool wide = false) {
    return {wide ? WideProduct : Product, 0, {grid(axis), block(axis)}};
  }

  LaunchSize operator*(const LaunchSize &other) const { return {Product, 0, {*this, other}}; }
  LaunchSize ceilDiv(std::int64_t divisor) const { return {CeilDiv, divisor, {*this}}; }
  LaunchSize atMost(std::int64_t limit) const { return {AtMost, limit, {*this}}; }
  /// One of two sizes, by a test of this one.
  LaunchSize ifEqualTo(std::int64_t value, const LaunchSize &then, const LaunchSize &other) const {
    return {IfEqual, value, {*this, then, other}};
  }
  LaunchSize ifAtLeast(std::int64_t value, const LaunchSize &then, const LaunchSize &other) const {
    return {IfAtLeast, value, {*this, then, other}};
  }

  std::optional<std::int64_t> constant() const;
  std::uint64_t valueFor(const LaunchShape &original) const;
  /// Declines if the launch's own expressions cannot be repeated.
  std::string textAt(const Launch &launch) const;

private:
  enum Kind {
    Number,
    Grid,
    Block,
    Shared,
    Product,
    WideProduct,
    CeilDiv,
    AtMost,
    IfEqual,
    IfAtLeast
  };
  struct Term;

  LaunchSize(Kind kind, std::int64_t number, std::vector<LaunchSize> operands)
      : kind_(kind), number_(number), operands_(std::move(operands)) {}
  Term termAt(const Launch &launch) const;

  Kind kind_ = Number;
  /// The constant, the axis, the divisor, the limit or the value that is tested for.
  std::int64_t number_ = 0;
  std::vector<LaunchSize> operands_;
};

} // namespace cuopt
