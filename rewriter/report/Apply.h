#pragma once

#include "rewriter/search/Result.h"

namespace cuopt {

/// Writes all the changed files, or none. Throws UserError if one cannot be written, or is no
/// longer what was read.
void applyChanges(const Result &result);

} // namespace cuopt
