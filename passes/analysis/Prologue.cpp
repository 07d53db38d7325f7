#include "passes/analysis/Prologue.h"

namespace cuopt {
namespace {

bool onlyReturns(const Stmt *branch) {
  const std::vector<const Stmt *> statements = statementsOf(branch);
  const auto *exit = statements.size() == 1 ? dyn_cast<ReturnStmt>(statements[0]) : nullptr;
  return exit && !exit->getRetValue();
}

} // namespace

Prologue prologueOf(const Body &body, std::vector<const Stmt *> statements,
                    llvm::function_ref<bool(const Stmt *)> acceptsStatement,
                    llvm::function_ref<bool(const Outcome &)> acceptsGuard) {
  Prologue prologue{{}, std::move(statements)};
  std::vector<const Stmt *> &work = prologue.work;
  while (!work.empty()) {
    const IfStmt *branch = asPlainIf(work.front());
    const bool leaves = branch && onlyReturns(branch->getThen());
    const bool encloses = branch && !leaves && work.size() == 1;
    const std::vector<Outcome> guards =
        leaves || encloses ? outcomesOf(branch->getCond(), encloses) : std::vector<Outcome>();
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
