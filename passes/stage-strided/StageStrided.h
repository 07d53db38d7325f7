#pragma once

#include "passes/Passes.h"

namespace cuopt {

/// Routes strided global accesses through padded shared tiles: rows that each thread walks by
/// itself, and transposed loads and stores.
std::vector<Proposal> proposeStageStrided(const Program &program, const PassOptions &options);

} // namespace cuopt
