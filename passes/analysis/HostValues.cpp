#include "passes/analysis/HostValues.h"

#include "passes/analysis/Evaluator.h"
#include "passes/analysis/Tree.h"

namespace cuopt {
namespace {

constexpr std::size_t kMostValues = 256;
constexpr int kMostSteps = 5000;

/// Which member of a dim3 is wanted; none for a plain integer.
using Axis = std::optional<unsigned>;

bool isDim3(QualType type) {
  const CXXRecordDecl *record = type.getNonReferenceType()->getAsCXXRecordDecl();
  return record && record->getName() == "dim3";
}

void merge(Values &into, const Values &more) {
  llvm::append_range(into.constants, more.constants);
  into.orLess |= more.orLess;
}

/// Ignores the order of statements: a variable may hold anything ever assigned to it.
class Resolver {
public:
  Resolver(const Program &program, const char *what) : program_(program), what_(what) {}

  Values resolve(const Located<Expr> &at, Axis axis) {
    if (++steps_ > kMostSteps)
      unknown(at);
    const Located<Expr> inner = at.with(bare(at.node));
    const Values values = axis ? ofDim3(inner, *axis) : ofInteger(inner);
    // Within this range no implicit conversion on the way can have changed a value.
    const ASTContext &context = at.unit->context();
    const unsigned bits = axis ? 31 : std::min(31U, context.getIntWidth(at.node->getType()) - 1);
    if (values.constants.empty() || values.constants.size() > kMostValues ||
        llvm::any_of(values.constants,
                     [&](const Constant &each) { return each.value < 0 || each.value >> bits; }))
      unknown(at);
    return values;
  }

private:
  [[noreturn]] void unknown(const Located<Expr> &at) const {
    const std::optional<StringRef> text = at.unit->textOf(at.node->getSourceRange());
    const bool quote = text && text->size() < 40 && !text->contains('\n');
    at.decline(Twine(what_) + " is not known before run time" +
               (quote ? ": it comes from '" + text->str() + "'" : ""));
  }

  Values ofDim3(const Located<Expr> &at, unsigned axis) {
    if (const VarDecl *variable = variableOf(at.node))
      return ofVariable(at, variable, axis);
    if (const auto *cast = dyn_cast<ExplicitCastExpr>(at.node))
      return resolve(at.with(cast->getSubExpr()), axis);
    if (const auto *choice = dyn_cast<ConditionalOperator>(at.node))
      return ofChoice(at, choice, axis);
    const auto *built = dyn_cast<CXXConstructExpr>(at.node);
    if (!built || !isDim3(built->getType()) || built->getNumArgs() != 3)
      unknown(at);
    return resolve(at.with(built->getArg(axis)), {});
  }

  Values ofInteger(const Located<Expr> &at) {
    if (!at.node->getType()->isIntegralOrEnumerationType())
      unknown(at);
    const VarDecl *variable = variableOf(at.node);
    if (variable && variable->isLocalVarDeclOrParm())
      return ofVariable(at, variable, {});
    if (const auto value = constantOf(at.node, at.unit->context())) {
      if (isConfigurable(*at.unit, at.node, Setting::Side))
        at.decline(Twine(what_) + " depends on __CUDA_ARCH__, which host code does not see");
      return {{{*value, at, isConfigurable(*at.unit, at.node)}}};
    }
    if (variable)
      return ofVariable(at, variable, {});
    if (const auto *cast = dyn_cast<ExplicitCastExpr>(at.node))
      return resolve(at.with(cast->getSubExpr()), {});
    if (const auto *member = dyn_cast<MemberExpr>(at.node);
        member && isDim3(member->getBase()->getType()))
      return resolve(at.with(member->getBase()),
                     cast<FieldDecl>(member->getMemberDecl())->getFieldIndex());
    if (const auto *choice = dyn_cast<ConditionalOperator>(at.node))
      return ofChoice(at, choice, {});
    if (const auto *call = dyn_cast<CallExpr>(at.node);
        libraryName(call) == "min" && call->getNumArgs() == 2)
      return ofMinimum(at, call->getArg(0), call->getArg(1));
    if (const auto *binary = dyn_cast<BinaryOperator>(at.node))
      return ofArithmetic(at, binary);
    unknown(at);
  }

  Values ofChoice(const Located<Expr> &at, const ConditionalOperator *choice, Axis axis) {
    const auto *test = dyn_cast<BinaryOperator>(bare(choice->getCond()));
    if (!axis && test && test->isRelationalOp() && !choice->HasSideEffects(at.unit->context())) {
      const bool leftIsLess = test->getOpcode() == BO_LT || test->getOpcode() == BO_LE;
      const Expr *less = leftIsLess ? test->getLHS() : test->getRHS();
      const Expr *more = leftIsLess ? test->getRHS() : test->getLHS();
      if (isSameExpression(less, choice->getTrueExpr(), at.unit->context()) &&
          isSameExpression(more, choice->getFalseExpr(), at.unit->context()))
        return ofMinimum(at, less, more);
    }
    Values values = resolve(at.with(choice->getTrueExpr()), axis);
    merge(values, resolve(at.with(choice->getFalseExpr()), axis));
    return values;
  }

  Values ofMinimum(const Located<Expr> &at, const Expr *left, const Expr *right) {
    std::optional<Values> least;
    for (const Expr *side : {left, right}) {
      const auto visiting = visiting_;
      const auto values = ifProved([&] { return resolve(at.with(side), {}); });
      visiting_ = visiting;
      if (values && (!least || values->max() < least->max()))
        least = values;
    }
    if (!least)
      unknown(at);
    least->orLess = true;
    return *least;
  }

  Values ofArithmetic(const Located<Expr> &at, const BinaryOperator *binary) {
    const Values left = resolve(at.with(binary->getLHS()), {});
    const Values right = resolve(at.with(binary->getRHS()), {});
    if (left.orLess || right.orLess)
      unknown(at);
    Values values;
    for (const Constant &first : left.constants)
      for (const Constant &second : right.constants) {
        const auto value = applyOperator(binary->getOpcode(), first.value, second.value);
        if (!value)
          unknown(at);
        values.constants.push_back({*value, {}, first.configurable || second.configurable});
      }
    if (constantOf(binary, at.unit->context()) && values.constants.size() == 1)
      values.constants[0].origin = at;
    return values;
  }

  Values ofVariable(const Located<Expr> &at, const VarDecl *variable, Axis axis) {
    const bool isAlias = variable->getType()->isReferenceType() && !isa<ParmVarDecl>(variable);
    if (isAlias || variable->getType().isVolatileQualified() ||
        !visiting_.emplace(variable, axis).second)
      unknown(at);
    Values values = initialValues(at, variable, axis);
    for (const Located<Expr> &mention : program_.mentions(*at.unit, variable)) {
      const Usage usage = mention.unit->uses().usage({mention.node, mention.function});
      if (!usage.mayModify() || (variable->getType().isConstQualified() && !usage.assigned()))
        continue;
      if (!usage.assigned())
        mention.decline(Twine(what_) + " comes from '" + variable->getName() +
                        "', which can change at run time");
      const auto *member = dyn_cast<MemberExpr>(bare(usage.whole));
      if (!member)
        merge(values, resolve(mention.with(usage.assigned()), axis));
      else if (cast<FieldDecl>(member->getMemberDecl())->getFieldIndex() == axis)
        merge(values, resolve(mention.with(usage.assigned()), {}));
    }
    visiting_.erase({variable, axis});
    return values;
  }

  Values initialValues(const Located<Expr> &at, const VarDecl *variable, Axis axis) {
    Values values;
    if (const auto *parameter = dyn_cast<ParmVarDecl>(variable)) {
      for (const Located<Expr> &argument : program_.arguments(*at.unit, parameter))
        merge(values, resolve(argument, axis));
    } else if (const Expr *initializer = variable->getAnyInitializer()) {
      if (at.unit->hasDirectiveWithin(variable->getSourceRange()))
        unknown(at);
      const auto *list = dyn_cast<InitListExpr>(bare(initializer));
      values =
          resolve(at.with(list && list->getNumInits() == 1 ? list->getInit(0) : initializer), axis);
    } else if (!variable->hasLocalStorage()) {
      unknown(at);
    }
    return values;
  }

  const Program &program_;
  const char *what_;
  std::set<std::pair<const VarDecl *, Axis>> visiting_;
  int steps_ = 0;
};

} // namespace

std::int64_t Values::max() const { return std::ranges::max(constants, {}, &Constant::value).value; }

bool Values::isConfigurable() const {
  return std::ranges::any_of(constants, &Constant::configurable);
}

std::optional<std::int64_t> Values::only() const {
  const bool same = llvm::all_equal(llvm::map_range(constants, std::mem_fn(&Constant::value)));
  return same && !orLess ? std::optional(max()) : std::nullopt;
}

std::int64_t maxThreads(const BlockShape &shape) {
  std::int64_t threads = 1;
  for (const Values &axis : shape)
    threads = std::min<std::int64_t>(threads * axis.max(), 1024);
  return threads;
}

bool isConfigurable(const Unit &unit, const Expr *constant, Setting setting) {
  const bool any = setting == Setting::Any;
  bool found = false;
  std::vector<const Stmt *> pending{constant};
  std::set<const Decl *> followed;
  const auto visit = [&](const Stmt *part) {
    found |= unit.isFromConfigurableMacro(part->getBeginLoc(), setting);
    if (const auto *size = dyn_cast<UnaryExprOrTypeTraitExpr>(part); size && any)
      found |= !size->isArgumentType() || size->getArgumentType()->getAs<TypedefType>() ||
               unit.isFromConfigurableMacro(size->getArgumentTypeInfo()->getTypeLoc().getEndLoc());
    const auto *reference = dyn_cast<DeclRefExpr>(part);
    if (!reference || !followed.insert(reference->getDecl()).second)
      return;
    const ValueDecl *decl = reference->getDecl();
    const bool isOwnFunction = isa<FunctionDecl>(decl) && unit.fileOf(decl->getLocation());
    found |= unit.isConditional(decl->getLocation(), setting) ||
             (any && (isOwnFunction || unit.hasDirectiveWithin(decl->getSourceRange())));
    if (const auto *variable = dyn_cast<VarDecl>(decl))
      pending.push_back(variable->getAnyInitializer());
    else if (const auto *enumerator = dyn_cast<EnumConstantDecl>(decl))
      pending.push_back(enumerator->getInitExpr());
    else if (isOwnFunction)
      pending.push_back(decl->getBody());
  };
  while (!pending.empty() && !found) {
    const Stmt *next = pending.back();
    pending.pop_back();
    walk(next, [&](const Stmt *part) {
      visit(part);
      // What a declaration elsewhere holds under an #if, such as one of two return statements.
      found |= next != constant && !any && unit.isConditional(part->getBeginLoc(), setting);
    });
  }
  return found || (any && unit.hasDirectiveWithin(constant->getSourceRange()));
}

Values launchExtent(const Program &program, const Launch &launch, unsigned argument,
                    unsigned axis) {
  return Resolver(program, argument == 0 ? "the grid size" : "the block size")
      .resolve(launch.with(launch.node->getConfig()->getArg(argument)), axis);
}

std::vector<BlockShape> blockShapes(const Program &program, const Instance &instance) {
  std::vector<BlockShape> shapes;
  for (const Launch &launch : program.launches(instance))
    shapes.push_back({launchExtent(program, launch, 1, 0), launchExtent(program, launch, 1, 1),
                      launchExtent(program, launch, 1, 2)});
  return shapes;
}

std::int64_t maxThreads(const Program &program, const Instance &instance) {
  std::int64_t most = 0;
  for (const BlockShape &shape : blockShapes(program, instance))
    most = std::max(most, maxThreads(shape));
  return most;
}

std::int64_t maxDynamicShared(const Program &program, const Instance &instance) {
  std::int64_t most = 0;
  for (const Launch &launch : program.launches(instance)) {
    Resolver resolver(program, "the size of dynamic shared memory");
    most = std::max(most,
                    resolver.resolve(launch.with(launch.node->getConfig()->getArg(2)), {}).max());
  }
  return most;
}

} // namespace cuopt
