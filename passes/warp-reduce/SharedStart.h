// Where each thread starts in a loop that a block shares.
#pragma once

#include "passes/edit/Editor.h"
#include "passes/warp-reduce/SumLoop.h"

namespace cuopt {

/// The loop's start plus threadIdx.x.
std::string sharedStart(Editor &editor, const Body &body, const SumLoop &sum);

/// The original loop's first test, if a start that fails it could wrap around to one that passes.
/// Otherwise empty.
std::string entryTest(Editor &editor, const Body &body, const SumLoop &sum);

} // namespace cuopt
