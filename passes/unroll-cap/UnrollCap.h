#pragma once

#include "passes/Passes.h"

namespace cuopt {

/// Offers smaller factors for the loops that a kernel asks to unroll.
///   #pragma unroll   becomes   #pragma unroll 8
std::vector<Proposal> proposeUnrollCap(const Program &program, const PassOptions &options);

} // namespace cuopt
