// Element-wise code: the same work for each index, behind guards that only cut the indices off.
#pragma once

#include "passes/analysis/Prologue.h"
#include "passes/coarsen/Lanes.h"
#include "passes/coarsen/Streams.h"
#include "passes/coarsen/StrideLoop.h"

namespace cuopt {

struct ElementWise {
  /// Either the elements are a loop's rounds, or they are the threads.
  std::optional<StrideLoop> loop;
  /// What is done for an element. If one fails the guards before it, so do all that follow.
  std::vector<const Stmt *> work;
  /// Declarations from before the guards that each element needs anew, and that join the work.
  std::vector<const Stmt *> postponed;
  /// The guards that cut the elements off.
  std::vector<Inequality> bounds;
  /// The locals before the work that differ between neighbours, and by how much.
  std::map<const VarDecl *, std::int64_t> steps;
  /// In the order of their last stores.
  std::vector<Stream> streams;
  /// The work touches no other memory that depends on the element and divides no integers, so it
  /// may run on the zeros beyond the last element.
  bool toleratesPadding = false;

  std::vector<const Stmt *> statements() const {
    std::vector<const Stmt *> all = postponed;
    llvm::append_range(all, work);
    return all;
  }
};

/// Both decline unless there is a stream.
ElementWise elementsOfThreads(const KernelFacts &facts, const LaneIndex &lanes);
ElementWise elementsOfLoop(const KernelFacts &facts, const StrideLoop &loop);

} // namespace cuopt
