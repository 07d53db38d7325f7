#include "passes/analysis/Races.h"

#include "passes/analysis/Conditions.h"
#include "passes/analysis/Effects.h"
#include "passes/analysis/HostValues.h"

#include <llvm/Support/FormatVariadic.h>

namespace cuopt {
namespace {

constexpr std::array<Coordinate, 6> kAxes{{{Coordinate::Thread, 0},
                                           {Coordinate::Thread, 1},
                                           {Coordinate::Thread, 2},
                                           {Coordinate::Block, 0},
                                           {Coordinate::Block, 1},
                                           {Coordinate::Block, 2}}};

std::string nameOf(Coordinate axis) {
  return std::string(axis.of == Coordinate::Thread ? "threadIdx." : "blockIdx.") + "xyz"[axis.axis];
}

std::string quoted(const Unit &unit, const Expr *expr) {
  const std::optional<StringRef> text = unit.textOf(expr->getSourceRange());
  return text && !text->contains('\n') ? "'" + text->str() + "'" : "one element";
}

std::optional<Values> extentOf(const Program &program, const Launch &launch, Coordinate axis) {
  return ifProved(
      [&] { return launchExtent(program, launch, axis.of == Coordinate::Thread, axis.axis); });
}

/// The axes that some code may tell threads apart by, through variables and called functions.
class AxesRead {
public:
  explicit AxesRead(const Body &body) : body_(body) {}

  bool contains(Coordinate axis) const { return any_ || axes_.contains(axis); }

  void add(const Stmt *code) {
    walk(code, [&](const Stmt *part) {
      if (const auto coordinate = coordinateOf(part))
        axes_.insert(*coordinate);
      else if (const auto *reference = dyn_cast<DeclRefExpr>(part))
        addVariable(variableOf(reference));
      else if (const auto *call = dyn_cast<CallExpr>(part))
        addCall(call);
      else if (const auto *built = dyn_cast<CXXConstructExpr>(part))
        addFunction(built->getConstructor());
      else
        any_ |= isa<GCCAsmStmt, AtomicExpr>(part);
    });
  }

private:
  void addVariable(const VarDecl *variable) {
    if (!variable || !seen_.insert(variable).second)
      return;
    const CXXRecordDecl *type = variable->getType()->getAsCXXRecordDecl();
    // threadIdx can be copied as a whole, and anything can arrive through shared memory.
    any_ |= type && type->getName().starts_with("__cuda_builtin_");
    add(variable->getInit());
    if (variable->hasAttr<CUDASharedAttr>())
      add(body_.root());
    for (const Usage &change : body_.changes(variable)) {
      add(change.kind == Usage::Address ? body_.root() : change.user);
      for (const Outcome &outcome : outcomesBefore(body_, change.whole))
        add(outcome.test);
    }
  }

  void addCall(const CallExpr *call) {
    if (!atomicName(call).empty())
      any_ |= !body_.isStatement(call);
    else if (!isBlockBarrier(call) && !llvm::is_contained({"__ldg", "printf"}, libraryName(call)))
      addFunction(call->getDirectCallee());
  }

  void addFunction(const FunctionDecl *function) {
    const FunctionDecl *definition = function ? function->getDefinition() : nullptr;
    if (function && function->isTrivial())
      return;
    if (!definition || !body_.unit().fileOf(definition->getLocation())) {
      any_ |= !function || body_.unit().fileOf(function->getLocation()) ||
              !isPureLibraryFunction(function);
    } else if (seen_.insert(definition).second) {
      any_ |= definition->isVirtualAsWritten() ||
              body_.unit().hasDirectiveWithin(definition->getSourceRange());
      add(definition->getBody());
      if (const auto *constructor = dyn_cast<CXXConstructorDecl>(definition))
        for (const CXXCtorInitializer *each : constructor->inits())
          add(each->getInit());
    }
  }

  const Body &body_;
  std::set<const Decl *> seen_;
  std::set<Coordinate> axes_;
  bool any_ = false;
};

/// Whether the outcome lets few threads through, as `i == 0` and `i < 1` do, and `i < n` does not.
bool selects(const Body &body, const Outcome &outcome) {
  if (const auto inequality = inequalityOf(outcome))
    return constantOf(inequality->high, body.context()) == (inequality->strict ? 1 : 0);
  const auto *test = dyn_cast<BinaryOperator>(outcome.test);
  return !test || !test->isEqualityOp() || (test->getOpcode() == BO_EQ) == outcome.holds;
}

/// A plain write of global memory whose value is computed from what the element held.
const Expr *findUpdate(const Body &body) {
  const Effects effects = effectsOf(body, body.root());
  for (const Access &write : effects.accesses) {
    if (!write.writes || write.atomic || !write.address.root || write.address.isShared() ||
        !write.expr->isLValue())
      continue;
    if (llvm::any_of(outcomesBefore(body, write.expr), [&](const Outcome &outcome) {
          const auto fixed = constantOf(outcome.test, body.context());
          return fixed && (*fixed != 0) != outcome.holds;
        }))
      continue;
    const Usage usage = body.usage(write.expr);
    const auto feedsIt = [&](const Access &read) {
      return read.reads && body.isWithin(read.expr, usage.assigned()) &&
             isSameExpression(read.expr, write.expr, body.context());
    };
    const auto *update = dyn_cast_or_null<CompoundAssignOperator>(usage.user);
    // Setting or clearing the same bits twice does no harm, and nor does a maximum.
    const bool repeatable =
        update ? update->getOpcode() == BO_OrAssign || update->getOpcode() == BO_AndAssign
               : usage.assigned() && [&] {
                   const auto *value = dyn_cast<BinaryOperator>(bare(usage.assigned()));
                   return !value || !(value->isAdditiveOp() || value->isMultiplicativeOp());
                 }();
    if (!repeatable && (usage.kind == Usage::Update ||
                        (usage.assigned() && llvm::any_of(effects.accesses, feedsIt))))
      return write.expr;
  }
  return nullptr;
}

std::int64_t least(const Values &values) {
  return values.orLess ? 1 : std::ranges::min(values.constants, {}, &Constant::value).value;
}

std::optional<std::string> findRace(const Program &program, const Instance &instance) {
  const Unit &unit = *instance.unit;
  const Body body(unit, instance.function);
  if (unit.hasDirectiveWithin(body.root()->getSourceRange()))
    return std::nullopt;
  AxesRead read(body);
  read.add(body.root());
  const auto launches = ifProved([&] { return program.launches(instance); });
  for (const Launch &launch : launches.value_or(std::vector<Launch>()))
    for (const Coordinate axis : kAxes) {
      const auto extent = read.contains(axis) ? std::nullopt : extentOf(program, launch, axis);
      const Expr *update = extent && least(*extent) > 1 ? findUpdate(body) : nullptr;
      if (!update)
        continue;
      const auto placeOf = [](const Unit &owner, const Stmt *stmt) {
        return owner.fileOf(stmt->getBeginLoc())->path + ":" +
               std::to_string(owner.lineOf(stmt->getBeginLoc()));
      };
      return llvm::formatv(
                 "data race: the launch ({0}) has {1} {2} along {3}, but the kernel never "
                 "reads {4}, so all of them update {5} without atomics ({6})",
                 placeOf(*launch.unit, launch.node), least(*extent),
                 axis.of == Coordinate::Thread ? "threads" : "blocks", "xyz"[axis.axis],
                 nameOf(axis), quoted(unit, update), placeOf(unit, update))
          .str();
    }
  return std::nullopt;
}

} // namespace

std::optional<std::string> findRace(const Program &program, const Kernel &kernel) {
  for (const Instance &instance : kernel.instances)
    if (auto race = findRace(program, instance))
      return race;
  return std::nullopt;
}

void requireOneWriter(const Program &program, const Instance &instance, const Body &body,
                      const Expr *element) {
  AxesRead read(body);
  read.add(element);
  for (const Outcome &outcome : outcomesBefore(body, element))
    if (selects(body, outcome))
      read.add(outcome.test);
  const auto launches = ifProved([&] { return program.launches(instance); });
  const auto mayBeSeveral = [&](Coordinate axis) {
    if (!launches)
      return axis == kAxes[0];
    return llvm::any_of(*launches, [&](const Launch &launch) {
      const auto extent = extentOf(program, launch, axis);
      // Of a dim3 that is wholly unknown, only x is taken to be in use.
      return extent ? extent->max() > 1
                    : axis.axis == 0 || extentOf(program, launch, {axis.of, 2}).has_value();
    });
  };
  for (const Coordinate axis : kAxes)
    body.unit().require(read.contains(axis) || !mayBeSeveral(axis), element,
                        "threads that differ only in " + nameOf(axis) + " may all update " +
                            quoted(body.unit(), element));
}

} // namespace cuopt
