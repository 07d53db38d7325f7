// What CUDA's own variables and functions mean, found by declaration.
#pragma once

#include "passes/analysis/Clang.h"

namespace cuopt {

/// One of threadIdx.x to gridDim.z.
struct Coordinate {
  enum Of { Thread, Block, BlockSize, GridSize };
  Of of = Thread;
  unsigned axis = 0;

  auto operator<=>(const Coordinate &) const = default;
};

std::optional<Coordinate> coordinateOf(const Stmt *stmt);

/// A part of threadIdx, or all of it.
bool namesThread(const Stmt *stmt);

/// cooperative_groups::thread_block: a handle, which no call changes.
bool isThreadBlock(QualType type);

/// `__syncthreads()`, or the sync of a cooperative_groups::thread_block.
bool isBlockBarrier(const Stmt *stmt);

/// The name of one of the toolkit's atomic functions, or empty.
StringRef atomicName(const Stmt *stmt);

/// A function of a system header that touches nothing but its arguments.
bool isPureLibraryFunction(const FunctionDecl *function);

} // namespace cuopt
