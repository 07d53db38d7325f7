#pragma once

#include "passes/analysis/UnitLoop.h"
#include "passes/edit/Editor.h"

namespace cuopt {

/// The number of rounds that a loop has left once its counter has reached `position`.
std::string remainingText(const Unit &unit, const Editor &editor, const UnitLoop &loop,
                          StringRef position);

} // namespace cuopt
