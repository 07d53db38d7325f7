#pragma once

#include "passes/edit/Editor.h"
#include "passes/warp-reduce/ReductionTree.h"

namespace cuopt {

enum class TreeForm {
  /// The first warp does all levels. It needs a block size that is known when compiling.
  OneWarp,
  /// All warps take part, and only the levels within a warp become shuffles.
  AllWarps,
};

/// The user's own step, with other operands.
std::string stepOn(const ReductionTree &tree, Editor &editor,
                   llvm::function_ref<std::string(const ReductionTree::Slot &)> operand);

/// Replaces the tree with one that combines the same pairs in the same order, and leaves every
/// slot as the original did. Falls back to AllWarps where OneWarp is not possible.
void rewriteTree(const KernelFacts &facts, const ReductionTree &tree, TreeForm form, Editor &editor,
                 Candidate &candidate);

} // namespace cuopt
