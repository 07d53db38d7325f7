#pragma once

#include "passes/analysis/Body.h"

namespace cuopt {

/// What a function does with a pointer and all that it derives from it.
struct PointerUse {
  bool reads = false;
  bool writes = false;
  /// It reaches an atomic, a volatile access, or code that cannot be followed.
  bool escapes = false;
  /// The function would not compile, or would mean something else, with a pointer to const.
  bool needsMutable = false;
};

PointerUse useOf(const Unit &unit, const VarDecl *pointer);

/// What a kernel and the functions that it calls do, apart from using the kernel's pointers.
struct Reach {
  /// Where it gets hold of memory that is none of its parameters and named variables.
  const Stmt *foreignPointer = nullptr;
  /// Where it may wait for what another kernel or the host writes meanwhile.
  const Stmt *listens = nullptr;
  /// Whether its threads may exchange data.
  bool cooperates = false;
  /// The __device__ variables that it names.
  std::set<const VarDecl *> variables;
};

Reach reachOf(const Unit &unit, const FunctionDecl *kernel);

} // namespace cuopt
