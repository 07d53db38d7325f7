// Threads that update one element of global memory without atomics.
#pragma once

#include "passes/analysis/Program.h"

namespace cuopt {

class Body;

/// Describes a race that the source proves: a launch has several threads along an axis that the
/// kernel never reads, so all of them do the same plain read and write of global memory.
std::optional<std::string> findRace(const Program &program, const Kernel &kernel);

/// Declines if the launches allow threads that nothing keeps from writing this same element.
void requireOneWriter(const Program &program, const Instance &instance, const Body &body,
                      const Expr *element);

} // namespace cuopt
