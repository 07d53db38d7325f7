#pragma once

#include "rewriter/search/Result.h"

namespace cuopt {

/// The main job: runs the passes in turn, and keeps of each what is equal and better.
Result rewriteProject(const Project &project, const Options &options);

} // namespace cuopt
