#include "passes/remap-threads/RowLoop.h"

#include "passes/analysis/Prologue.h"
#include "passes/analysis/Spelling.h"
#include "passes/edit/Reindexer.h"
#include "passes/remap-threads/Shapes.h"

namespace cuopt {
namespace {

/// Shorter rows would leave most of a warp idle.
constexpr std::int64_t kShortestRow = 16;

constexpr std::string_view kShared = R"(
for (long long $at = threadIdx.x${start}; ${condition}; $at += blockDim.x) {
  ${counter} = $at;
  ${statements}
}
)";

bool storesNothing(const Body &body, const Stmt *code) {
  return llvm::none_of(effectsOf(body, code).accesses, std::mem_fn(&Access::writes));
}

bool countsUp(const Body &body, const CountedLoop &counted) {
  const Expr *advance = bare(counted.loop->getInc());
  if (const auto *unary = dyn_cast<UnaryOperator>(advance))
    return unary->isIncrementOp() && variableOf(unary->getSubExpr()) == counted.counter;
  const auto *sum = dyn_cast<CompoundAssignOperator>(advance);
  return sum && sum->getOpcode() == BO_AddAssign && variableOf(sum->getLHS()) == counted.counter &&
         constantOf(sum->getRHS(), body.context()) == 1;
}

class Rounds {
public:
  Rounds(const KernelFacts &facts, const CountedLoop &counted)
      : facts_(facts), body_(facts.body), loop_(counted.loop), counter_(counted.counter) {}

  bool isSteady(const Expr *expr) const {
    return body_.isArithmetic(expr) &&
           llvm::all_of(leavesOf(body_, expr), [&](const Atom &leaf) { return isSteady(leaf); });
  }

  bool areIndependent() const {
    return !leavesEarly() && !carriesLocal() &&
           llvm::all_of(facts_.effects.accesses, [&](const Access &access) {
             return !access.writes || keepsToItsElement(access);
           });
  }

private:
  bool isOfRound(const VarDecl *variable) const {
    const Stmt *declaration = body_.declarationOf(variable);
    return declaration && body_.isWithin(declaration, loop_->getBody());
  }

  bool isSteady(const Atom &atom) const {
    if (const auto *variable = std::get_if<const VarDecl *>(&atom))
      return !isOfRound(*variable) && !body_.isChangedWithin(*variable, loop_);
    return std::holds_alternative<Coordinate>(atom) || isSteady(std::get<const Expr *>(atom));
  }

  bool leavesEarly() const {
    return !findAll<ReturnStmt>(loop_).empty() ||
           llvm::any_of(findAll<BreakStmt>(loop_), [&](const Stmt *jump) {
             while (!isLoop(jump) && !isa<SwitchStmt>(jump))
               jump = body_.parent(jump);
             return jump == loop_;
           });
  }

  /// A local that escapes before the loop could be changed through a pointer.
  bool carriesLocal() const {
    return llvm::any_of(findAll<DeclRefExpr>(body_.root()), [&](const DeclRefExpr *reference) {
      const VarDecl *variable = variableOf(reference);
      return variable && variable != counter_ && isLocal(variable) && !isOfRound(variable) &&
             body_.isChangedWithin(variable, loop_);
    });
  }

  bool keepsToItsElement(const Access &store) const {
    const IndexForm &offset = store.address.offset;
    const std::int64_t size = body_.context()
                                  .getTypeSizeInCharsIfKnown(store.expr->getType())
                                  .value_or(CharUnits())
                                  .getQuantity();
    return !store.atomic && store.address.root && size > 0 &&
           body_.usage(store.expr).kind != Usage::Lent &&
           offset.coefficientOf(counter_) == IndexForm(size) &&
           llvm::all_of(
               offset.atoms(),
               [&](const Atom &atom) { return atom == Atom(counter_) || isSteady(atom); }) &&
           llvm::all_of(facts_.effects.accesses, [&](const Access &other) {
             return !facts_.mayAlias(store, other) ||
                    (other.address.root == store.address.root && other.address.offset == offset &&
                     body_.isWithin(other.expr, loop_->getBody()) &&
                     body_.context().hasSameUnqualifiedType(other.expr->getType(),
                                                            store.expr->getType()));
           });
  }

  const KernelFacts &facts_;
  const Body &body_;
  const ForStmt *loop_;
  const VarDecl *counter_;
};

} // namespace

std::optional<RowLoop> independentRowLoop(const KernelFacts &facts) {
  const Body &body = facts.body;
  const Prologue prologue = prologueOf(
      body, statementsOf(body.root()), [&](const Stmt *stmt) { return storesNothing(body, stmt); },
      [&](const Guard &guard) { return storesNothing(body, guard.test); });
  const Stmt *work = prologue.work.size() == 1 ? prologue.work[0] : nullptr;
  if (const auto *attributed = dyn_cast_or_null<AttributedStmt>(work))
    work = attributed->getSubStmt();
  const auto counted = work ? countedLoop(body, work) : std::nullopt;
  const auto bound = counted ? guardFrom(counted->loop->getCond(), true).ordering : std::nullopt;
  if (!bound || variableOf(bound->smaller) != counted->counter || !countsUp(body, *counted) ||
      body.context().getIntWidth(counted->counter->getType()) < 32 ||
      constantOf(bound->larger, body.context()).value_or(kShortestRow) < kShortestRow)
    return std::nullopt;
  // The new counter is signed and wide, and must compare as this one does.
  const bool comparesAlike = constantOf(counted->start, body.context()).value_or(-1) >= 0 ||
                             (bound->smaller->getType()->isSignedIntegerType() &&
                              bare(counted->start)->getType()->isSignedIntegerType() &&
                              counted->counter->getType()->isSignedIntegerType());
  const bool storesRows = llvm::any_of(facts.effects.accesses, [&](const Access &access) {
    return access.writes && isStridedAlong(facts, access, 0);
  });
  const Rounds rounds(facts, *counted);
  if (!comparesAlike || !storesRows || !body.isArithmetic(counted->start) ||
      !rounds.isSteady(bound->larger) || !rounds.areIndependent())
    return std::nullopt;
  return RowLoop{*counted, bound->smaller};
}

// The counter gets 64 bits, since its last step may pass the end by more than the original's.
void shareRounds(const KernelFacts &facts, const RowLoop &row, Editor &editor) {
  const Body &body = facts.body;
  const ForStmt *loop = row.loop;
  const std::string type = spellElementType(facts.unit, row.counter, row.counter->getType());
  const std::string at = editor.name("at");
  editor.replace(editor.spanOf(row.tested->getSourceRange()), at);
  // These include the edits to global indices.
  const std::string condition = editor.take(editor.spanOf(loop->getCond()->getSourceRange()));
  const std::string start = editor.take(editor.spanOf(row.start->getSourceRange()));
  const Span header = editor.spanOf({loop->getBeginLoc(), loop->getRParenLoc()});
  const Span statement = editor.spanOfStatement(loop);
  const bool braced = isa<CompoundStmt>(loop->getBody());
  const unsigned end = (braced ? statement : editor.withTrailingComment(statement)).end;
  const std::string rest = editor.take({header.end, end});
  StringRef statements = StringRef(rest).trim();
  facts.unit.require(!braced || (statements.consume_front("{") && statements.consume_back("}")),
                     loop, "a comment stands between the loop's header and its body");

  const DeclStmt *declaration = body.declarationOf(row.counter);
  const bool isOwn = declaration && body.isWithin(declaration, loop);
  const bool movesIn =
      declaration && !isOwn && declaration->isSingleDecl() && !row.counter->hasInit() &&
      llvm::all_of(facts.unit.uses().of(row.counter),
                   [&](const Use &use) { return body.isWithin(use.reference, loop); });
  if (movesIn)
    editor.removeStatement(declaration);
  editor.replace(
      {header.begin, end},
      editor.fill(kShared,
                  {{"start", start == "0" ? "" : " + static_cast<long long>(" + start + ")"},
                   {"condition", condition},
                   {"counter", (isOwn || movesIn ? "const " + type + " " : "") +
                                   row.counter->getNameAsString()},
                   {"statements", outdented(statements, editor.layout())}}));
}

} // namespace cuopt
