// A thread's loop along a row, whose rounds other threads could share.
#pragma once

#include "passes/analysis/KernelFacts.h"
#include "passes/edit/Editor.h"

namespace cuopt {

struct RowLoop : CountedLoop {
  /// The counter's mention in the loop's condition.
  const Expr *tested = nullptr;
};

/// The loop that is all of a thread's work, if it stores along a row of the thread's own, and no
/// round depends on another.
std::optional<RowLoop> independentRowLoop(const KernelFacts &facts);

/// Deals the rounds out to the threads along the block's x.
void shareRounds(const KernelFacts &facts, const RowLoop &loop, Editor &editor);

} // namespace cuopt
