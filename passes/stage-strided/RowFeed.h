#pragma once

#include "passes/analysis/KernelFacts.h"

namespace cuopt {

/// A block fetches the rows or columns of a few original threads, and one warp walks them.
void proposeRowFeed(const KernelFacts &facts, const PassOptions &options,
                    llvm::function_ref<std::int64_t()> freeShared, Proposal &proposal);

} // namespace cuopt
