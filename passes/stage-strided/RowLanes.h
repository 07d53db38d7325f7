#pragma once

#include "passes/analysis/KernelFacts.h"

namespace cuopt {

/// Gives each original thread a warp, or a part of one, whose lanes share the rounds of its rows.
void proposeRowLanes(const KernelFacts &facts, const PassOptions &options, Proposal &proposal);

} // namespace cuopt
