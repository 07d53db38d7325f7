#pragma once

#include "passes/stage-strided/TransposeMatch.h"

namespace cuopt {

/// Launches the kernel anew, with a block of 32 x 8 threads for each tile of the index space. Each
/// thread does the work of several, and then or before makes the transposed access of as many
/// peers. Declines unless the threads are independent.
Candidate tileTranspose(const KernelFacts &facts, const Transpose &transpose);

} // namespace cuopt
