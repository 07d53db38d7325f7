#pragma once

#include "passes/warp-reduce/ReductionTree.h"

namespace cuopt {

/// Lets one warp do the work of a former block, with the tree's slots in registers. Each lane runs
/// the code before the tree for several former threads, and the same pairs are combined in the
/// same order. Where the block size is not known, there is one candidate for each usual size.
std::vector<Candidate> warpPerBlock(const KernelFacts &facts, const Kernel &kernel,
                                    const ReductionTree &tree);

} // namespace cuopt
