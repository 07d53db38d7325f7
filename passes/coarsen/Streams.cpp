#include "passes/coarsen/Streams.h"

#include "passes/analysis/OtherBuilds.h"

namespace cuopt {
namespace {

bool holds(const Stream &stream, const Access &access) {
  return llvm::any_of(stream.accesses, [&](const Access &own) {
    return own.expr->IgnoreParenImpCasts() == access.expr->IgnoreParenImpCasts();
  });
}

} // namespace

StreamFinder::StreamFinder(const KernelFacts &facts, ArrayRef<const Stmt *> work,
                           ArrayRef<Access> all,
                           llvm::function_ref<std::optional<std::int64_t>(const Access &)> sizeOf)
    : facts_(facts), body_(facts.body), work_(work) {
  for (const Access &access : all) {
    const auto size = sizeOf(access);
    if (!size)
      continue;
    auto stream = llvm::find_if(
        streams_, [&](const Stream &each) { return isSamePlace(each.accesses.front(), access); });
    if (stream == streams_.end())
      stream = streams_.insert(stream, Stream{{}, *size});
    stream->accesses.push_back(access);
    stream->loads |= access.reads;
    stream->stores |= access.writes;
    if (access.writes)
      std::rotate(stream, stream + 1, streams_.end());
  }
  std::erase_if(streams_, [&](const Stream &stream) { return !surelyMakes(stream.accesses); });
  // Giving one up can put an obstacle in another's way.
  for (auto stream = streams_.begin(); stream != streams_.end();) {
    const Access *obstacle =
        llvm::find_if(all, [&](const Access &other) { return isObstacle(other, *stream); });
    if (obstacle == all.end()) {
      ++stream;
    } else {
      obstacle_ = obstacle->expr;
      streams_.erase(stream);
      stream = streams_.begin();
    }
  }
}

std::vector<Stream> StreamFinder::streams() const {
  facts_.unit.require(!streams_.empty() || !obstacle_, obstacle_,
                      "an access may overlap the elements; mark the pointers __restrict__ if it "
                      "cannot");
  facts_.unit.require(!streams_.empty(), body_.root(),
                      "no access that every element makes is adjacent to its neighbour's");
  return streams_;
}

bool StreamFinder::isStreamed(const Access &access) const {
  return llvm::any_of(streams_, [&](const Stream &stream) { return holds(stream, access); });
}

bool StreamFinder::isSamePlace(const Access &first, const Access &second) const {
  if (!body_.context().hasSameUnqualifiedType(first.expr->getType(), second.expr->getType()))
    return false;
  return isSameInAnyBuild(facts_.unit, first.expr, second.expr) ||
         (first.address.root && first.address.root == second.address.root &&
          first.address.offset == second.address.offset &&
          !dependsOnBuild(facts_.unit, first.expr) && !dependsOnBuild(facts_.unit, second.expr));
}

bool StreamFinder::surelyMakes(const Stmt *stmt, const std::vector<Access> &accesses) const {
  if (const auto *block = dyn_cast<CompoundStmt>(stmt))
    return llvm::any_of(block->body(),
                        [&](const Stmt *inner) { return surelyMakes(inner, accesses); });
  const auto *branch = dyn_cast<IfStmt>(stmt);
  if (branch && branch->getElse() && surelyMakes(branch->getThen(), accesses) &&
      surelyMakes(branch->getElse(), accesses))
    return true;
  return llvm::any_of(accesses, [&](const Access &access) {
    return body_.isWithin(access.expr, stmt) && body_.isUnconditionalIn(access.expr, stmt);
  });
}

bool StreamFinder::surelyMakes(const std::vector<Access> &accesses) const {
  return llvm::any_of(work_, [&](const Stmt *stmt) { return surelyMakes(stmt, accesses); });
}

bool StreamFinder::isInEarlierStatement(const Access &first, const Access &second) const {
  const Stmt *statement = first.expr;
  while (isa<Expr>(body_.parent(statement)))
    statement = body_.parent(statement);
  return body_.precedes(first.expr, second.expr) && !body_.isWithin(second.expr, statement);
}

// An assignment stores after all that its operands do. A call may store at any point.
bool StreamFinder::comesBefore(const Access &access, const Access &store) const {
  const Usage use = body_.usage(store.expr);
  const bool assigns = use.kind == Usage::Write || use.kind == Usage::Update;
  return isInEarlierStatement(access, store) ||
         (assigns && !isa<CallExpr>(store.expr) && body_.isWithin(access.expr, use.user));
}

// The stream's load moves to the start of the work and its store to the end.
bool StreamFinder::isObstacle(const Access &other, const Stream &stream) const {
  if (holds(stream, other) || !facts_.mayAlias(stream.accesses.front(), other))
    return false;
  std::vector<Access> stores = stream.accesses;
  std::erase_if(stores, [](const Access &access) { return !access.writes; });
  const bool overtakesStore = other.writes && llvm::any_of(stream.accesses, [&](const Access &own) {
                                return own.reads && !comesBefore(own, other);
                              });
  // Two streams store in the order of their last stores.
  const bool lagsBehind = llvm::any_of(stores, [&](const Access &own) {
    return !comesBefore(other, own) &&
           !(other.writes && isStreamed(other) && isInEarlierStatement(own, other));
  });
  // It must not undo the other store with a value that it had before.
  std::erase_if(stores, [&](const Access &own) { return !comesBefore(other, own); });
  const bool mayUndo = other.writes && !stores.empty() && !surelyMakes(stores);
  return overtakesStore || lagsBehind || mayUndo;
}

void StreamFinder::requireIndependentRounds() const {
  for (const Access &store : facts_.effects.accesses) {
    if (!store.writes)
      continue;
    facts_.unit.require(isStreamed(store), store.expr,
                        "the loop stores to more than its own element, or not in every round");
    for (const Access &other : facts_.effects.accesses)
      facts_.unit.require((isStreamed(other) && isSamePlace(store, other)) ||
                              !facts_.mayAlias(store, other),
                          other.expr,
                          "one round of the loop may read what another stores; mark the pointers "
                          "__restrict__ if it cannot");
  }
}

} // namespace cuopt
