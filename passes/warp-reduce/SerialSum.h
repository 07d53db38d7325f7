#pragma once

#include "passes/analysis/KernelFacts.h"

namespace cuopt {

/// Shares among the threads of a block a sum that its first thread computes alone. A kernel that
/// is launched with one thread gets a block for it. Nothing if the loop is no such sum.
std::optional<Candidate> shareSerialSum(const KernelFacts &facts, const PassOptions &options,
                                        const Kernel &kernel, const ForStmt *loop);

} // namespace cuopt
