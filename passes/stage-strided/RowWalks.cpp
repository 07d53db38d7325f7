#include "passes/stage-strided/RowWalks.h"

#include "passes/KernelPass.h"
#include "passes/analysis/OtherBuilds.h"
#include "passes/analysis/Strides.h"
#include "passes/edit/Remaining.h"
#include "passes/edit/UnusedLocals.h"

#include <llvm/Support/FormatVariadic.h>

namespace cuopt {
namespace {

constexpr std::int64_t kShortestRow = 8;
constexpr std::int64_t kUsualBlock = 256;
constexpr std::int64_t kCacheLine = 128;

// The lanes find out by __activemask() whether they are together. So the loop may stand under any
// guard or after any return, and needs no block-wide barrier.
constexpr std::string_view kStageRow = R"(
// Returns a copy in `$tile` of the `$count` elements at `$row`. The warp fetches the rows of all its
// lanes with coalesced loads. If lanes are missing, out of step or beyond the tile, returns `$row`.
template <typename $T, int $Rows, int $Pitch>
__device__ __forceinline__ const $T *${name}($T (&$tile)[$Rows][$Pitch], const $T *$row, int $count) {
  constexpr int $kWidth = $Pitch - 1;
  const unsigned $allLanes = 0xffffffff;
  const unsigned $thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  if (__activemask() != $allLanes || $thread >= $Rows) {
    return $row;
  }
  if (!__all_sync($allLanes, $count == __shfl_sync($allLanes, $count, 0))) {
    return $row;
  }
  const int $column = $thread % $kWidth;
  const unsigned $firstOwner = $thread - $thread % 32 + $thread % 32 / $kWidth;
  const unsigned long long $address = reinterpret_cast<unsigned long long>($row);
  $T $values[$kWidth];
  __syncwarp(); // The lanes are done with the tile, and see each other's earlier stores.
  #pragma unroll
  for (int $k = 0; $k < $kWidth; ++$k) {
    const unsigned long long $source = __shfl_sync($allLanes, $address, $firstOwner + $k * (32 / $kWidth));
    $values[$k] = reinterpret_cast<const $T *>($source)[$column < $count ? $column : 0];
  }
  #pragma unroll
  for (int $k = 0; $k < $kWidth; ++$k) {
    $tile[$firstOwner + $k * (32 / $kWidth)][$column] = $values[$k];
  }
  __syncwarp();
  return $tile[$thread];
}
)";

constexpr std::string_view kStagedLoop = R"(
for (${init} ${condition};) {
  const int ${count} = ${remaining} < ${width} ? ${remaining} : ${width};
  ${rows}
  ${pragma}
  for (int ${step} = 0; ${step} < ${count}; ++${step}, ${increment})${body}
}
)";

/// Reads of one row, all at the same address.
struct Row {
  std::vector<Access> reads;
  std::int64_t size = 0;

  const Expr *element() const { return reads.front().expr->IgnoreParenImpCasts(); }
};

struct RowWalk {
  UnitLoop counted;
  std::vector<Row> rows;
};

class Matcher {
public:
  Matcher(const KernelFacts &facts, const UnitLoop &counted)
      : facts_(facts), body_(facts.body), loop_(counted.loop), walk_{counted},
        invariance_(facts, loop_) {}

  std::optional<RowWalk> match() {

    findRows();
    facts_.unit.require(
        !walk_.rows.empty() || !writesRow_, loop_,
        "each thread writes a row of its own, and only rows that are read are staged");
    if (walk_.rows.empty())
      return std::nullopt;
    body_.requirePlainCode();
    requireAllBranchesSeen(facts_);
    const Unit &unit = facts_.unit;
    unit.require(!hasJump(loop_->getBody()), loop_,
                 "the loop can end early, so its later elements may not exist");
    unit.require(!invariance_.effects().synchronizes() &&
                     llvm::none_of(invariance_.effects().accesses, std::mem_fn(&Access::atomic)),
                 loop_, "the loop communicates with other threads, or calls unknown functions");
    unit.require(invariance_.holds(walk_.counted.bound), walk_.counted.bound,
                 "the loop's bound can change while it runs");
    Proposal others;
    std::erase_if(walk_.rows, [&](const Row &row) {
      return !attempt(others, [&] { requireLoadableAhead(row); });
    });
    if (walk_.rows.empty())
      throw Declined(others.declines.front());
    return walk_;
  }

private:
  void requireLoadableAhead(const Row &row) const {
    const auto isUnconditional = [&](const Access &read) {
      return body_.isUnconditionalIn(read.expr, loop_->getBody());
    };
    facts_.unit.require(
        llvm::any_of(row.reads, isUnconditional), row.element(),
        "the row is read only under a condition, so its other elements may not exist");
    facts_.unit.require(invariance_.holds(row.reads.front()), row.element(),
                        "a store in the loop may change '" +
                            row.reads.front().address.root->getName() +
                            "'; mark the pointers __restrict__ if it cannot");
  }

  void findRows() {
    const Atom counter(walk_.counted.counter);
    for (const Access &access : effectsOf(body_, loop_->getBody()).accesses) {
      const auto size = stageableSize(facts_, access);
      const IndexForm &offset = access.address.offset;
      if (!size || offset.coefficientOf(counter) != IndexForm(*size) ||
          access.expr->HasSideEffects(body_.context(), false) ||
          hasOpenStep(body_, access.expr, {},
                      [&](const Expr *part) { return leavesOf(body_, part).contains(counter); }) ||
          !llvm::all_of(
              offset.atoms(),
              [&](const Atom &atom) { return atom == counter || invariance_.holds(atom); }) ||
          !isRowOfItsOwn(facts_, offset, *size, walk_.counted.start))
        continue;
      writesRow_ |= access.writes;
      if (access.writes)
        continue;
      const auto same = llvm::find_if(walk_.rows, [&](const Row &row) {
        return row.reads[0].address.root == access.address.root &&
               row.reads[0].address.offset == offset &&
               (isSameInAnyBuild(facts_.unit, row.element(), access.expr) ||
                (!dependsOnBuild(facts_.unit, row.element()) &&
                 !dependsOnBuild(facts_.unit, access.expr))) &&
               body_.context().hasSameUnqualifiedType(row.element()->getType(),
                                                      access.expr->getType());
      });
      if (same == walk_.rows.end())
        walk_.rows.push_back({{access}, *size});
      else
        same->reads.push_back(access);
    }
  }

  const KernelFacts &facts_;
  const Body &body_;
  const ForStmt *loop_;
  RowWalk walk_;
  Invariance invariance_;
  bool writesRow_ = false;
};

class Rewriter {
public:
  Rewriter(const KernelFacts &facts, std::int64_t width)
      : facts_(facts), body_(facts.body),
        editor_(facts.program, facts.unit, facts.instance.function), width_(width) {}

  void stage(const RowWalk &walk) {
    const ForStmt *loop = walk.counted.loop;
    const std::string helper = editor_.defineHelper("stageRow", kStageRow);
    const std::string step = editor_.name("k");
    std::vector<std::string> rows;
    std::set<std::size_t> tilesInUse;
    std::set<std::string> names;
    std::vector<const Stmt *> replaced;
    for (const Row &row : walk.rows) {
      const VarDecl *root = row.reads[0].address.root;
      const Tile &tile = tileFor(row, tilesInUse);
      std::string name = editor_.name(derivedName(root, "Row"));
      if (!names.insert(name).second)
        name = editor_.uniqueName(name);
      rows.push_back(llvm::formatv("const {0} *{1} = {2}({3}, {4}, {5});", tile.type, name, helper,
                                   tile.name, "&" + hoisted(row.element(), loop),
                                   editor_.name("count")));
      for (const Access &read : row.reads) {
        replaced.push_back(read.expr->IgnoreParenImpCasts());
        editor_.replace(editor_.spanOf(replaced.back()->getSourceRange()),
                        llvm::formatv("{0}[{1}]", name, step));
      }
    }
    body_.requireOwnText(replaced);
    removeUnusedLocals(editor_, body_, replaced, [&](const VarDecl *variable) {
      return !body_.isWithin(body_.declarationOf(variable), loop->getBody());
    });
    const Span whole = editor_.spanOfStatement(loop);
    const unsigned headerEnd = editor_.spanOf(loop->getRParenLoc()).end;
    const std::string pragma = editor_.liftPragma(body_.withPragma(loop));
    editor_.replace(
        whole,
        editor_.fill(kStagedLoop, {{"init", editor_.text(editor_.spanOfStatement(loop->getInit()))},
                                   {"condition", editor_.text(loop->getCond())},
                                   {"increment", editor_.text(loop->getInc())},
                                   {"remaining", remainingText(facts_.unit, editor_, walk.counted,
                                                               walk.counted.counter->getName())},
                                   {"width", std::to_string(width_)},
                                   {"count", editor_.name("count")},
                                   {"step", step},
                                   {"rows", llvm::join(rows, "\n")},
                                   {"pragma", pragma},
                                   {"body", editor_.take({headerEnd, whole.end})}}));
  }

  std::int64_t bytesPerThread() const {
    std::int64_t bytes = 0;
    for (const Tile &tile : tiles_)
      bytes += (width_ + 1) * tile.size;
    return bytes;
  }

  std::vector<Edit> finish(std::int64_t threads, std::int64_t budget) {
    std::vector<std::string> lines{"// One row a thread; the extra column avoids bank conflicts."};
    // Where a build's elements are twice as large, half the warps get a tile.
    const auto rowsOf = [&](const Tile &tile) {
      return tile.isOpen && tile.size < 8 && 2 * bytesPerThread() * threads > budget
                 ? llvm::formatv("sizeof({0}) > {1} ? {2} : {3}", tile.type, tile.size,
                                 std::max<std::int64_t>(threads / 64, 1) * 32, threads)
                       .str()
                 : std::to_string(threads);
    };
    for (const Tile &tile : tiles_)
      lines.push_back(llvm::formatv("__shared__ {0} {1}[{2}][{3} + 1];", tile.type, tile.name,
                                    rowsOf(tile), width_));
    editor_.insertBefore(statementsOf(body_.root()).front(), llvm::join(lines, "\n"));
    return editor_.edits();
  }

private:
  struct Tile {
    std::string type;
    std::string name;
    std::int64_t size = 0;
    bool isOpen = false;
  };

  /// Loops run one after another, so they can share tiles.
  const Tile &tileFor(const Row &row, std::set<std::size_t> &inUse) {
    const VarDecl *root = row.reads[0].address.root;
    const std::string type = spellTypeOfElement(body_, row.element());
    for (std::size_t index = 0; index < tiles_.size(); ++index)
      if (tiles_[index].type == type && inUse.insert(index).second)
        return tiles_[index];
    inUse.insert(tiles_.size());
    return tiles_.emplace_back(Tile{type, editor_.uniqueName(derivedName(root, "Tile")), row.size,
                                    hasOpenType(body_, row.element())});
  }

  /// The expression as it can be written ahead of the loop's body, without the body's locals.
  std::string hoisted(const Expr *expr, const ForStmt *loop) const {
    return editor_.substitute(expr, [&](const Stmt *node) -> std::optional<std::string> {
      const VarDecl *variable = isa<DeclRefExpr>(node) ? variableOf(cast<Expr>(node)) : nullptr;
      if (!variable || !body_.isWithin(body_.declarationOf(variable), loop->getBody()))
        return std::nullopt;
      const Expr *definition = body_.definition(variable);
      facts_.unit.require(definition != nullptr, node,
                          "the row's address is computed inside the loop");
      const std::string text = hoisted(definition, loop);
      if (!body_.context().hasSameUnqualifiedType(definition->IgnoreImpCasts()->getType(),
                                                  variable->getType()))
        return "static_cast<" + variable->getType().getUnqualifiedType().getAsString() + ">(" +
               text + ")";
      const auto *subscript =
          dyn_cast_or_null<ArraySubscriptExpr>(facts_.unit.uses().consumer(node, body_.function()));
      return subscript && bare(subscript->getIdx()) == node ? text : "(" + text + ")";
    });
  }

  const KernelFacts &facts_;
  const Body &body_;
  Editor editor_;
  std::int64_t width_;
  std::vector<Tile> tiles_;
};

std::vector<RowWalk> findWalks(const KernelFacts &facts, Proposal &proposal) {
  std::vector<RowWalk> walks;
  const std::vector<const ForStmt *> loops = findAll<ForStmt>(facts.body.root());
  // Inner loops first: a tile cannot serve two loops that run inside each other.
  for (const ForStmt *loop : llvm::reverse(loops)) {
    const auto counted = unitLoop(facts.body, loop);
    if (!counted || facts.body.isInLambda(loop) || llvm::any_of(walks, [&](const RowWalk &inner) {
          return facts.body.isWithin(inner.counted.loop, loop);
        }))
      continue;
    attempt(proposal, [&] {
      if (const auto walk = Matcher(facts, *counted).match()) {
        Rewriter(facts, kShortestRow).stage(*walk);
        walks.insert(walks.begin(), *walk);
      }
    });
  }
  return walks;
}

} // namespace

void proposeRowStaging(const KernelFacts &facts, llvm::function_ref<std::int64_t()> freeShared,
                       Proposal &proposal) {
  const std::vector<RowWalk> walks = findWalks(facts, proposal);
  if (walks.empty())
    return;
  // Threads beyond the tile read as before, so this size only affects speed.
  std::int64_t threads = 0;
  for (const BlockShape &shape : facts.shapes.value_or(std::vector<BlockShape>()))
    threads = std::max(threads, maxThreads(shape));
  threads = (threads ? threads : kUsualBlock) / 32 * 32;
  const Stmt *place = walks.front().counted.loop;
  facts.unit.require(threads > 0, place, "the block is smaller than a warp");
  const std::int64_t budget = freeShared();
  for (const std::int64_t width : {32, 16, 8}) {
    Rewriter rewriter(facts, width);
    for (const RowWalk &walk : walks)
      rewriter.stage(walk);
    if (rewriter.bytesPerThread() * threads <= budget &&
        width * walks[0].rows[0].size <= kCacheLine)
      proposal.candidates.push_back(
          {llvm::formatv("rows go through a shared tile, {0} elements at a time", width),
           rewriter.finish(threads, budget),
           {"proved: no store in the loop changes the rows",
            "guarded: the warp is complete and fits in the tile"}});
  }
  facts.unit.require(!proposal.candidates.empty(), place,
                     "a tile does not fit in the 48 KB of shared memory that a block may use");
}

} // namespace cuopt
