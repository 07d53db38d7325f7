#include "passes/stage-strided/TransposePeer.h"

#include "passes/analysis/Spelling.h"
#include "passes/analysis/Strides.h"
#include "passes/edit/EarlyReturns.h"

#include <llvm/Support/FormatVariadic.h>

namespace cuopt {
namespace {

constexpr std::string_view kGuarded = R"(
if (${condition}) {
  ${statement}
}
)";

} // namespace

std::string Peer::copy(const VarDecl *variable, const std::string &value) {
  const QualType type = variable->getType().getUnqualifiedType();
  names_[variable] = editor_.uniqueName(derivedName(variable, "Peer"));
  locals_.push_back(llvm::formatv(
      "{0} {1} = {2};",
      type->isPointerType() ? "auto *" : "const " + spellElementType(facts_.unit, variable, type),
      names_[variable], value));
  return names_[variable];
}

std::optional<std::string> Peer::textFor(const Stmt *node) {
  if (auto coordinate = coordinates_(node))
    return coordinate;
  const Body &body = facts_.body;
  const VarDecl *variable = isa<DeclRefExpr>(node) ? variableOf(cast<Expr>(node)) : nullptr;
  if (hasCopyOf(variable))
    return names_[variable];
  if (const auto *call = dyn_cast<CallExpr>(node))
    facts_.unit.require(
        !effectsOf(body, call).callsThreadDependent, call,
        "a function reads threadIdx, so another thread cannot compute the transposed address");
  const Expr *definition = variable ? body.definition(variable) : nullptr;
  if (definition &&
      !(seesLocals_ && facts_.uniformity.isUniform(Atom(variable)) && variable->hasInit() &&
        body.precedes(body.declarationOf(variable), transpose_.anchor())))
    return copy(variable, text(definition));
  if (const auto *reference = dyn_cast<DeclRefExpr>(node)) {
    facts_.unit.require(!body.mayBeHiddenAt(reference->getDecl(), transpose_.anchor()), node,
                        "a name in the transposed address means something else at the access");
    facts_.unit.require(seesLocals_ || !reference->getDecl()->getParentFunctionOrMethod() ||
                            (isa<ParmVarDecl>(reference->getDecl())),
                        node, "another thread cannot compute the transposed access's address");
  }
  return std::nullopt;
}

std::string Peer::text(const Expr *expr) {
  return editor_.substitute(expr, [&](const Stmt *node) { return textFor(node); });
}

std::string Peer::exchangeWith(const std::string &slot, std::vector<std::string> conditions) {
  const std::string element = text(transpose_.element());
  const std::string statement =
      (transpose_.access.writes ? element + " = " + slot : slot + " = " + element) + ";";
  for (const IfStmt *guard : transpose_.returns)
    conditions.push_back(
        negation(editor_, guard->getCond(), [&](const Stmt *node) { return textFor(node); }));
  for (const Expr *condition : transpose_.conditions)
    conditions.push_back(text(condition));
  if (conditions.size() > 1)
    for (std::string &condition : conditions)
      condition = llvm::formatv("({0})", condition);
  return conditions.empty() ? statement
                            : editor_.fill(kGuarded, {{"condition", llvm::join(conditions, " && ")},
                                                      {"statement", statement}});
}

} // namespace cuopt
