#pragma once

#include "passes/analysis/Program.h"

namespace cuopt {

class Body;
struct Access;

/// Whether a store through one of a kernel's pointers or arrays can change what the other reads.
/// A null variable stands for unknown memory. The answer is no if either parameter is
/// __restrict__, or if at every launch the two come from different calls of cudaMalloc.
bool mayAlias(const Program &program, const Instance &instance, const VarDecl *first,
              const VarDecl *second);

/// The same for two accesses, which may also go through pointers in a struct parameter.
bool mayAlias(const Program &program, const Instance &instance, const Body &body,
              const Access &first, const Access &second);

} // namespace cuopt
