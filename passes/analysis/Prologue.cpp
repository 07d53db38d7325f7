#include "passes/analysis/Prologue.h"

namespace cuopt {
namespace {

void addGuards(const Expr *condition, bool passesIfTrue, std::vector<Guard> &guards) {
  const Expr *test = condition->IgnoreParenImpCasts();
  const auto *binary = dyn_cast<BinaryOperator>(test);
  const auto *unary = dyn_cast<UnaryOperator>(test);
  if (unary && unary->getOpcode() == UO_LNot) {
    addGuards(unary->getSubExpr(), !passesIfTrue, guards);
  } else if (binary && binary->getOpcode() == (passesIfTrue ? BO_LAnd : BO_LOr)) {
    addGuards(binary->getLHS(), passesIfTrue, guards);
    addGuards(binary->getRHS(), passesIfTrue, guards);
  } else {
    guards.push_back(guardFrom(condition, passesIfTrue));
  }
}

bool onlyReturns(const Stmt *branch) {
  const std::vector<const Stmt *> statements = statementsOf(branch);
  const auto *exit = statements.size() == 1 ? dyn_cast<ReturnStmt>(statements[0]) : nullptr;
  return exit && !exit->getRetValue();
}

} // namespace

Guard guardFrom(const Expr *test, bool passesIfTrue) {
  const auto *binary = dyn_cast<BinaryOperator>(test->IgnoreParenImpCasts());
  if (!binary || !binary->isRelationalOp() || !binary->getLHS()->getType()->isIntegerType())
    return {test, std::nullopt, passesIfTrue};
  const BinaryOperatorKind holds =
      passesIfTrue ? binary->getOpcode() : BinaryOperator::negateComparisonOp(binary->getOpcode());
  Ordering ordering{binary->getLHS(), binary->getRHS(), holds == BO_LE || holds == BO_GE};
  if (holds == BO_GT || holds == BO_GE)
    std::swap(ordering.smaller, ordering.larger);
  return {test, ordering, passesIfTrue};
}

Prologue prologueOf(const Body &body, std::vector<const Stmt *> statements,
                    llvm::function_ref<bool(const Stmt *)> acceptsStatement,
                    llvm::function_ref<bool(const Guard &)> acceptsGuard) {
  Prologue prologue{{}, std::move(statements)};
  std::vector<const Stmt *> &work = prologue.work;
  while (!work.empty()) {
    const IfStmt *branch = asPlainIf(work.front());
    const bool leaves = branch && onlyReturns(branch->getThen());
    const bool encloses = branch && !leaves && work.size() == 1;
    std::vector<Guard> guards;
    if (leaves || encloses)
      addGuards(branch->getCond(), encloses, guards);
    if (guards.empty() ? !localsSetBy(body, work.front()) || !acceptsStatement(work.front())
                       : !llvm::all_of(guards, acceptsGuard))
      break;
    llvm::append_range(prologue.guards, guards);
    if (encloses)
      work = statementsOf(branch->getThen());
    else
      work.erase(work.begin());
  }
  return prologue;
}

std::optional<std::vector<std::pair<const VarDecl *, const Expr *>>> localsSetBy(const Body &body,
                                                                                 const Stmt *stmt) {
  std::vector<std::pair<const VarDecl *, const Expr *>> locals;
  if (const auto *declaration = dyn_cast<DeclStmt>(stmt)) {
    for (const Decl *decl : declaration->decls())
      if (const auto *variable = dyn_cast<VarDecl>(decl))
        locals.emplace_back(variable, variable->getInit());
    return locals;
  }
  const auto *assignment = dyn_cast<BinaryOperator>(stmt);
  const VarDecl *variable = assignment ? variableOf(assignment->getLHS()) : nullptr;
  if (!variable || body.onlyValue(variable) != assignment->getRHS())
    return std::nullopt;
  locals.emplace_back(variable, assignment->getRHS());
  return locals;
}

bool onlySetsLocals(const Body &body, const Stmt *stmt) {
  const auto locals = localsSetBy(body, stmt);
  return locals && llvm::all_of(*locals, [&](const auto &local) {
           return !local.second || body.isArithmetic(local.second);
         });
}

} // namespace cuopt
