#pragma once

#include "passes/Passes.h"

namespace cuopt {

/// Keeps an element that a loop updates in a register.
///   y[i] = 0;                           float sum = 0;
///   for (...) y[i] += x[k];   becomes   for (...) sum += x[k];
///                                       y[i] = sum;
std::vector<Proposal> proposeAccumulate(const Program &program, const PassOptions &options);

} // namespace cuopt
