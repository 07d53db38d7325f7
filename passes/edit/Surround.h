#pragma once

#include "passes/analysis/Body.h"
#include "passes/edit/Editor.h"

namespace cuopt {

/// Edits that put lines before and after a statement, with braces if it is the bare body of a
/// branch or loop. Where several statements end together, the inner one's edits must come first.
std::vector<Edit> surround(const Program &program, const Body &body, const Stmt *stmt,
                           const std::string &before, const std::string &after);

} // namespace cuopt
