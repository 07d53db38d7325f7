#pragma once

#include "passes/edit/Relaunch.h"

namespace cuopt {

/// As relaunch(), but a grid that takes a long formula gets a local of its own before the launch,
/// and so does a count of threads that the formula repeats.
void relaunchWithLocals(const KernelFacts &facts, const NewLaunch &launch, Candidate &candidate);

} // namespace cuopt
