#include "passes/stage-strided/Transposes.h"

#include "passes/KernelPass.h"
#include "passes/analysis/Spelling.h"
#include "passes/edit/EarlyReturns.h"
#include "passes/edit/UnusedLocals.h"
#include "passes/stage-strided/Strides.h"

#include <llvm/Support/FormatVariadic.h>

namespace cuopt {
namespace {

constexpr std::int64_t kSlotsOfAnyBlock = 1024 + 32;

constexpr std::string_view kGuarded = R"(
if (${condition}) {
  ${statement}
}
)";

constexpr std::string_view kBraced = R"(
${header} {
  ${comments}
  ${before}
  ${host}
  ${after}
}
)";

/// A transposed access, and the code around it that all threads of the block can pass together.
struct Transpose {
  Access access;
  std::int64_t size = 0;
  /// The outermost statement around the access that not all threads enter alike.
  const Stmt *host = nullptr;
  /// The early returns before it, and the conditions of the branches inside it.
  std::vector<const IfStmt *> returns;
  std::vector<const Expr *> conditions;

  const Expr *element() const { return access.expr->IgnoreParenImpCasts(); }
  /// Up to here all threads of the block are present.
  const Stmt *anchor() const { return returns.empty() ? host : returns.front(); }
};

bool isTransposed(const KernelFacts &facts, const Access &access, std::int64_t size) {
  const IndexForm &offset = access.address.offset;
  return offset.coefficientOf(kThreadY) == IndexForm(size) && isStrided(facts, offset, size) &&
         llvm::all_of(offset.atoms(), [&](const Atom &atom) {
           return std::holds_alternative<Coordinate>(atom) || facts.uniformity.isUniform(atom);
         });
}

class Matcher {
public:
  Matcher(const KernelFacts &facts, const Access &access, std::int64_t size)
      : facts_(facts), body_(facts.body), found_{access, size} {}

  Transpose match() {
    body_.requirePlainCode();
    body_.requireOwnText({found_.element()});
    findHost();
    findReturns();
    require(!effectsOf(body_, found_.host).synchronizes() && !hasJump(found_.host),
            "the code around the transposed access synchronizes or jumps");
    requireComputableByPeer(found_.element(), true);
    for (const Expr *condition : found_.conditions)
      requireComputableByPeer(condition, false);
    for (const IfStmt *guard : found_.returns)
      requireComputableByPeer(guard->getCond(), false);
    found_.access.writes ? requireStoreIsLast() : requireLoadIsFirst();
    return found_;
  }

private:
  void require(bool holds, const Twine &reason) const {
    facts_.unit.require(holds, found_.element(), reason);
  }

  void findHost() {
    statement_ = found_.element();
    while (isa<Expr>(statement_) && !body_.isStatement(statement_) && body_.parent(statement_))
      statement_ = body_.parent(statement_);
    const char *conditional =
        "the transposed access is under a condition that another thread cannot repeat";
    require(isa<Expr, DeclStmt>(statement_) &&
                body_.isUnconditionalIn(found_.element(), statement_),
            conditional);
    const Stmt *host = statement_;
    const auto hasRoomAround = [&](const Stmt *stmt) {
      const auto *loop = dyn_cast<ForStmt>(body_.parent(stmt));
      return isa<CompoundStmt>(body_.parent(stmt)) || (loop && loop->getBody() == stmt);
    };
    while (!hasRoomAround(host) || !facts_.uniformity.isUnderUniformControl(host)) {
      const Stmt *inner = host;
      host = body_.parent(host);
      const IfStmt *branch = asPlainIf(host);
      require(isa<CompoundStmt>(host) || (branch && inner == branch->getThen()), conditional);
      if (branch)
        found_.conditions.insert(found_.conditions.begin(), branch->getCond());
    }
    found_.host = host;
  }

  void findReturns() {
    const auto divergent = facts_.uniformity.divergentReturnsBefore(found_.host);
    if (divergent.empty())
      return;
    for (const ReturnStmt *exit : findAll<ReturnStmt>(body_.root())) {
      if (body_.precedes(exit, divergent.front()))
        continue;
      found_.returns.push_back(guardOf(body_, exit));
      require(found_.returns.back() && body_.precedes(exit, found_.host) &&
                  body_.parent(found_.host) == body_.root() && !facts_.effects.synchronizes(),
              "threads return before the transposed access, where a barrier would be needed");
    }
  }

  /// It may depend only on coordinates, and on values that all threads share from the anchor on.
  void requireComputableByPeer(const Expr *expr, bool isElement) const {
    const char *reason = "another thread cannot compute the transposed access's address or guard";
    if (isElement)
      for (const Stmt *part : expr->children())
        require(body_.isArithmetic(cast<Expr>(part)), reason);
    require(isElement || body_.isArithmetic(expr), reason);
    for (const Atom &leaf : leavesOf(body_, expr)) {
      const auto *variable = std::get_if<const VarDecl *>(&leaf);
      if (!variable)
        continue;
      // thread_rank() and `uint3 t = threadIdx` hide the coordinates from substitution.
      const CXXRecordDecl *record = (*variable)->getType()->getAsCXXRecordDecl();
      require(!record || isa<ParmVarDecl>(*variable), reason);
      const DeclStmt *declaration = body_.declarationOf(*variable);
      const Stmt *region = found_.returns.empty() ? found_.host : body_.root();
      require(facts_.uniformity.isUniform(leaf) && !body_.isChangedWithin(*variable, region) &&
                  (!declaration || body_.precedes(declaration, found_.anchor())),
              reason);
    }
  }

  void requireStoreIsLast() const {
    const Usage store = body_.usage(found_.element());
    require(store.assigned() && bare(dyn_cast<Expr>(statement_)) == store.user,
            "the value of the transposed store is used");
    const Stmt *rest = found_.returns.empty() ? found_.host : body_.root();
    for (const Access &other : effectsOf(body_, rest).accesses)
      require(body_.isWithin(other.expr, statement_) || body_.precedes(other.expr, statement_) ||
                  !facts_.mayAlias(other, found_.access),
              "a later access may need the transposed store; mark the pointers __restrict__ if it "
              "cannot");
  }

  void requireLoadIsFirst() const {
    for (const Access &other : facts_.effects.accesses) {
      const bool takesItsValue = other.writes && !other.atomic &&
                                 bare(dyn_cast<Expr>(statement_)) == body_.usage(other.expr).user;
      const bool mayComeFirst =
          body_.mayFollow(statement_, other.expr) || body_.isWithin(other.expr, statement_);
      require(!other.writes || takesItsValue || !mayComeFirst ||
                  !facts_.mayAlias(other, found_.access),
              "an earlier store may change what the transposed load reads; mark the pointers "
              "__restrict__ if it cannot");
    }
  }

  const KernelFacts &facts_;
  const Body &body_;
  Transpose found_;
  const Stmt *statement_ = nullptr;
};

/// The block's width and height as constants at the kernel.
using Extent = std::array<std::string, 2>;

class Rewriter {
public:
  Rewriter(const KernelFacts &facts, const Transpose &transpose, std::optional<Extent> extent)
      : facts_(facts), body_(facts.body), transpose_(transpose), extent_(std::move(extent)),
        editor_(facts.program, facts.unit, facts.instance.function) {}

  std::vector<Edit> rewrite() {
    const VarDecl *root = transpose_.access.address.root;
    const std::string tile = editor_.name(derivedName(root, "Tile"));
    const std::string type = spellElementType(facts_.unit, root, transpose_.element()->getType());
    const auto [shape, ownSlot, peerSlot] = layOut();
    const std::string element = forPeer(transpose_.element());
    const bool stores = transpose_.access.writes;
    const std::string move = guarded(stores ? element + " = " + tile + peerSlot + ";"
                                            : tile + peerSlot + " = " + element + ";");
    editor_.replace(editor_.spanOf(transpose_.element()->getSourceRange()), tile + ownSlot);
    removeUnusedLocals(editor_, body_, {transpose_.element()},
                       [&](const VarDecl *variable) { return !peerNames_.contains(variable); });

    std::vector<std::string> declarations{
        llvm::formatv("// Each thread {0} for a peer, so that a warp's addresses are adjacent.",
                      stores ? "stores" : "loads"),
        llvm::formatv("__shared__ {0} {1}{2};", type, tile, shape)};
    llvm::append_range(declarations, indices_);
    std::vector<std::string> before;
    std::vector<std::string> after;
    std::vector<std::string> &exchange = stores ? after : before;
    if (stores)
      exchange.emplace_back("__syncthreads();");
    llvm::append_range(exchange, peerLocals_);
    exchange.push_back(move);
    if (!stores)
      exchange.emplace_back("__syncthreads();");
    // The tile is about to be reused, or what follows may need the store.
    const bool inLoop = llvm::any_of(body_.ancestors(transpose_.host), isLoop);
    if (inLoop || (stores && transpose_.returns.empty() &&
                   transpose_.host != statementsOf(body_.root()).back()))
      after.emplace_back("__syncthreads();");

    const Stmt *outermost = transpose_.anchor();
    while (body_.parent(outermost) != body_.root())
      outermost = body_.parent(outermost);
    editor_.insertBefore(outermost, llvm::join(declarations, "\n"));
    if (const auto *loop = dyn_cast<ForStmt>(body_.parent(transpose_.host))) {
      const Span host = editor_.withTrailingComment(editor_.spanOfStatement(transpose_.host));
      const unsigned headerEnd = editor_.spanOf(loop->getRParenLoc()).end;
      editor_.replace(
          {headerEnd, host.end},
          editor_.fill(kBraced, {{"comments", editor_.commentsWithin({headerEnd, host.begin})},
                                 {"before", llvm::join(before, "\n")},
                                 {"host", editor_.take(host)},
                                 {"after", llvm::join(after, "\n")},
                                 {"header", ""}}));
      return editor_.edits();
    }
    if (!before.empty())
      editor_.insertBefore(transpose_.anchor(), llvm::join(before, "\n"));
    if (stores && !transpose_.returns.empty()) {
      const auto [span, text] = keepAllThreads(editor_, body_, transpose_.returns);
      editor_.replace(span, text + "\n" + llvm::join(after, "\n"));
    } else if (!after.empty()) {
      editor_.insertAfter(transpose_.host, llvm::join(after, "\n"));
    }
    return editor_.edits();
  }

private:
  /// Chooses the peer: the same block, counted with y running fastest. Returns the tile's shape,
  /// and the subscripts of this thread's slot and of its peer's.
  std::array<std::string, 3> layOut() {
    const auto [width, height] = extent_.value_or(Extent{"blockDim.x", "blockDim.y"});
    peer_ = {"threadIdx.y", "threadIdx.x"};
    if (width != height) {
      peer_ = {editor_.name("peerX"), editor_.name("peerY")};
      indices_.push_back(editor_.fill(R"(
const unsigned $rank = threadIdx.y * ${width} + threadIdx.x;
const unsigned $peerX = $rank / ${height}, $peerY = $rank % ${height};
)",
                                      {{"width", width}, {"height", height}}));
    }
    if (extent_)
      return {llvm::formatv("[{0}][{1} + 1]", height, width), "[threadIdx.y][threadIdx.x]",
              llvm::formatv("[{0}][{1}]", peer_[1], peer_[0])};
    indices_.push_back(editor_.fill(R"(
const unsigned $layer = threadIdx.z * blockDim.x * blockDim.y;
const unsigned $ownSlot = $layer + $rank, $peerSlot = $layer + $peerY * blockDim.x + $peerX;
)"));
    return {"[1024 + 32]", editor_.fill("[$ownSlot + $ownSlot / 32]"),
            editor_.fill("[$peerSlot + $peerSlot / 32]")};
  }

  std::optional<std::string> peerText(const Stmt *node) {
    if (const auto coordinate = coordinateOf(node);
        coordinate && coordinate->of == Coordinate::Thread && coordinate->axis < 2)
      return peer_[coordinate->axis];
    const VarDecl *variable = isa<DeclRefExpr>(node) ? variableOf(cast<Expr>(node)) : nullptr;
    if (const auto *call = dyn_cast<CallExpr>(node))
      facts_.unit.require(
          !effectsOf(body_, call).callsThreadDependent, call,
          "a function reads threadIdx, so another thread cannot compute the transposed address");
    const Expr *definition = variable ? body_.definition(variable) : nullptr;
    if (!definition || (facts_.uniformity.isUniform(Atom(variable)) && variable->hasInit() &&
                        body_.precedes(body_.declarationOf(variable), transpose_.anchor()))) {
      if (const auto *reference = dyn_cast<DeclRefExpr>(node))
        facts_.unit.require(!body_.mayBeHiddenAt(reference->getDecl(), transpose_.anchor()), node,
                            "a name in the transposed address means something else at the access");
      return std::nullopt;
    }
    if (!peerNames_.contains(variable)) {
      const std::string value = forPeer(definition);
      const QualType type = variable->getType().getUnqualifiedType();
      peerNames_[variable] = editor_.uniqueName(derivedName(variable, "Peer"));
      peerLocals_.push_back(llvm::formatv(
          "{0} {1} = {2};",
          type->isPointerType() ? "auto *"
                                : "const " + spellElementType(facts_.unit, variable, type),
          peerNames_[variable], value));
    }
    return peerNames_[variable];
  }

  std::string forPeer(const Expr *expr) {
    return editor_.substitute(expr, [&](const Stmt *node) { return peerText(node); });
  }

  std::string guarded(const std::string &statement) {
    std::vector<std::string> conditions;
    conditions.reserve(transpose_.returns.size());
    for (const IfStmt *guard : transpose_.returns)
      conditions.push_back(
          negation(editor_, guard->getCond(), [&](const Stmt *node) { return peerText(node); }));
    for (const Expr *condition : transpose_.conditions)
      conditions.push_back(forPeer(condition));
    if (conditions.size() > 1)
      for (std::string &condition : conditions)
        condition = llvm::formatv("({0})", condition);
    return conditions.empty()
               ? statement
               : editor_.fill(kGuarded, {{"condition", llvm::join(conditions, " && ")},
                                         {"statement", statement}});
  }

  const KernelFacts &facts_;
  const Body &body_;
  const Transpose &transpose_;
  std::optional<Extent> extent_;
  Editor editor_;
  Extent peer_;
  std::vector<std::string> indices_;
  std::vector<std::string> peerLocals_;
  std::map<const VarDecl *, std::string> peerNames_;
};

/// Declines unless all launches have one two-dimensional shape that can be named at the kernel.
Extent extentOf(const KernelFacts &facts) {
  std::set<Extent> extents;
  for (const BlockShape &shape : blockShapes(facts.program, facts.instance)) {
    if (shape[0].constants.size() != 1 || shape[1].constants.size() != 1 || !shape[0].only() ||
        !shape[1].only() || shape[2].only() != 1 || shape[2].isConfigurable())
      throw Declined("the block's shape varies");
    extents.insert({asOperand(spellAtKernel(shape[0].constants[0], facts.instance), facts.unit),
                    asOperand(spellAtKernel(shape[1].constants[0], facts.instance), facts.unit)});
  }
  if (extents.size() != 1)
    throw Declined("the block's shape varies");
  return *extents.begin();
}

} // namespace

void proposeTransposeStaging(const KernelFacts &facts,
                             llvm::function_ref<std::int64_t()> freeShared, Proposal &proposal) {
  std::vector<Transpose> found;
  for (const Access &access : facts.effects.accesses)
    if (const auto size = stageableSize(facts, access); size && isTransposed(facts, access, *size))
      attempt(proposal, [&] { found.push_back(Matcher(facts, access, *size).match()); });
  if (found.empty())
    return;
  // A strided store costs more than a strided load, which the cache can serve.
  const auto store = llvm::find_if(found, [](const Transpose &each) { return each.access.writes; });
  const Transpose &transpose = store == found.end() ? found.front() : *store;
  const bool tooFlat = facts.shapes && llvm::all_of(*facts.shapes, [](const BlockShape &shape) {
                         return shape[1].max() < 4;
                       });
  facts.unit.require(!tooFlat, transpose.element(),
                     "the block has too few rows for a transposed tile");
  facts.unit.require(kSlotsOfAnyBlock * transpose.size <= freeShared(), transpose.element(),
                     "a tile does not fit in the 48 KB of shared memory that a block may use");

  const std::string summary = llvm::formatv(
      "the transposed {0} of '{1}' goes through a shared tile",
      transpose.access.writes ? "store" : "load", transpose.access.address.root->getName());
  const std::string reached = "proved: the whole block reaches the barrier";
  proposal.candidates.push_back({summary, Rewriter(facts, transpose, {}).rewrite(), {reached}});
  const std::optional<Extent> extent = ifProved([&] { return extentOf(facts); });
  if (!extent)
    return;
  // A tile sized by the user's own names follows the launch; one sized by numbers would not.
  const bool named =
      llvm::none_of(*extent, [](const std::string &side) { return wordsOf(side).empty(); });
  proposal.candidates.insert(named ? proposal.candidates.begin() : proposal.candidates.end(),
                             {summary,
                              Rewriter(facts, transpose, extent).rewrite(),
                              {reached, llvm::formatv("proved: every launch has a {0} x {1} block",
                                                      (*extent)[0], (*extent)[1])}});
}

} // namespace cuopt
