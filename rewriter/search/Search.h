#pragma once

#include "rewriter/search/Result.h"

namespace cuopt {

/// The main job: finds the changes that are equal and better.
Result rewriteProject(const Project &project, const Options &options,
                      std::span<const Pass> passes = allPasses());

} // namespace cuopt
