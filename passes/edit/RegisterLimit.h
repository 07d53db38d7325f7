#pragma once

#include "passes/analysis/KernelFacts.h"
#include "passes/edit/Editor.h"

namespace cuopt {

/// For an edit that can raise a kernel's registers but leaves its block as it is. A large block
/// fails to launch if they rise too far, so this gives the kernel __launch_bounds__ where needed.
void keepLargeBlocksLaunchable(const KernelFacts &facts, const Kernel &kernel, Editor &editor);

} // namespace cuopt
