#pragma once

#include "passes/Passes.h"

namespace cuopt {

std::vector<Proposal> proposeTile(const Program &program, const PassOptions &options);

} // namespace cuopt
