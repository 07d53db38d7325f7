// The accesses that neighbouring elements make side by side, and that may move to registers.
#pragma once

#include "passes/analysis/KernelFacts.h"

namespace cuopt {

/// The accesses to one address that advances by its own size from element to element. It is valid
/// for every element that passes the guards, so a register can stand in for it.
struct Stream {
  std::vector<Access> accesses;
  std::int64_t size = 0;
  bool loads = false;
  bool stores = false;

  const Expr *element() const { return accesses.front().expr->IgnoreParenImpCasts(); }
};

class StreamFinder {
public:
  /// `all` are the accesses of `work`. `sizeOf` tells those whose addresses qualify.
  StreamFinder(const KernelFacts &facts, ArrayRef<const Stmt *> work, ArrayRef<Access> all,
               llvm::function_ref<std::optional<std::int64_t>(const Access &)> sizeOf);

  /// In the order of their last stores. Declines if there are none.
  std::vector<Stream> streams() const;
  bool isStreamed(const Access &access) const;
  /// Whether each way through the work makes one of the accesses.
  bool surelyMakes(const std::vector<Access> &accesses) const;
  /// One thread's rounds could have depended on each other, unless each keeps to its own element.
  void requireIndependentRounds() const;

private:
  bool isSamePlace(const Access &first, const Access &second) const;
  bool surelyMakes(const Stmt *stmt, const std::vector<Access> &accesses) const;
  bool isInEarlierStatement(const Access &first, const Access &second) const;
  bool comesBefore(const Access &access, const Access &store) const;
  bool isObstacle(const Access &other, const Stream &stream) const;

  const KernelFacts &facts_;
  const Body &body_;
  ArrayRef<const Stmt *> work_;
  std::vector<Stream> streams_;
  /// The last access for which a stream was given up.
  const Stmt *obstacle_ = nullptr;
};

} // namespace cuopt
