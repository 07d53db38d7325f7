#include "passes/warp-reduce/WarpReduce.h"

#include "passes/KernelPass.h"
#include "passes/warp-reduce/Atomics.h"
#include "passes/warp-reduce/SerialSum.h"
#include "passes/warp-reduce/TreeRewrite.h"
#include "passes/warp-reduce/WarpPerBlock.h"

namespace cuopt {
namespace {

constexpr std::int64_t kSharedForTotals = 64;

bool isBranchWithShuffles(const Stmt *stmt) {
  return isa<IfStmt>(stmt) && llvm::any_of(findAll<CallExpr>(stmt), [](const CallExpr *call) {
           return libraryName(call).starts_with("__shfl");
         });
}

/// A tree that runs only where code with shuffles does not is a fallback, and is meant to stay.
bool isFallback(const Body &body, const ForStmt *loop) {
  return llvm::any_of(body.ancestors(loop), isBranchWithShuffles) ||
         llvm::any_of(statementsOf(body.root()), [&](const Stmt *stmt) {
           return isBranchWithShuffles(stmt) && !findAll<ReturnStmt>(stmt).empty() &&
                  body.precedes(stmt, loop);
         });
}

void propose(const KernelFacts &facts, const PassOptions &options, const Kernel &kernel,
             Proposal &proposal) {
  std::vector<ReductionTree> trees;
  for (const ForStmt *loop : findAll<ForStmt>(facts.body.root()))
    attempt(proposal, [&] {
      const auto tree = isFallback(facts.body, loop) ? std::nullopt : matchTree(facts, loop);
      if (!tree)
        return;
      // A tree that cannot be edited must not hold the others back.
      Editor editor(facts.program, facts.unit, facts.instance.function);
      Candidate trial;
      rewriteTree(facts, *tree, TreeForm::OneWarp, editor, trial);
      trees.push_back(*tree);
    });
  for (const WhileStmt *loop : findAll<WhileStmt>(facts.body.root()))
    attempt(proposal, [&] {
      facts.unit.require(!resemblesTree(facts, loop), loop,
                         "only trees in a for loop are rewritten");
    });
  std::vector<AtomicUpdate> atomics;
  for (const Access &access : facts.effects.accesses)
    attempt(proposal, [&] {
      if (const auto atomic = matchAtomic(facts, access, options.reorderFloats))
        atomics.push_back(*atomic);
    });
  for (const ForStmt *loop : findAll<ForStmt>(facts.body.root()))
    attempt(proposal, [&] {
      if (const auto candidate = shareSerialSum(facts, options, kernel, loop))
        proposal.candidates.push_back(*candidate);
    });
  if (trees.empty() && atomics.empty())
    return;
  if (trees.size() == 1 && atomics.empty())
    attempt(proposal, [&] {
      llvm::append_range(proposal.candidates, warpPerBlock(facts, kernel, trees.front()));
    });

  const auto offer = [&](TreeForm form, bool byBlock) {
    Editor editor(facts.program, facts.unit, facts.instance.function);
    Candidate candidate;
    for (const ReductionTree &tree : trees) {
      candidate.summary.clear();
      rewriteTree(facts, tree, form, editor, candidate);
    }
    if (!atomics.empty()) {
      candidate.summary += trees.empty() ? "" : "; ";
      if (!byBlock)
        aggregateByWarp(atomics, editor, candidate);
      else if (freeSharedBytes(facts.program, options, kernel) >= kSharedForTotals)
        aggregateByBlock(facts, atomics, editor, candidate);
      else
        throw Declined("no shared memory is left for a block's total");
    }
    candidate.edits = editor.edits();
    if (!std::ranges::count(proposal.candidates, candidate.edits, &Candidate::edits))
      proposal.candidates.push_back(candidate);
  };
  if (!attempt(proposal, [&] { offer(TreeForm::OneWarp, true); }))
    attempt(proposal, [&] { offer(TreeForm::OneWarp, false); });
  attempt(proposal, [&] { offer(TreeForm::AllWarps, false); });
}

} // namespace

std::vector<Proposal> proposeWarpReduce(const Program &program, const PassOptions &options) {
  return forEachInstance(program, options,
                         [&](const Kernel &kernel, const Instance &instance, Proposal &proposal) {
                           propose(KernelFacts(program, instance), options, kernel, proposal);
                         });
}

} // namespace cuopt
