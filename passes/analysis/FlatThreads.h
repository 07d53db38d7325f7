// Kernels that are a plain function of a global index, so that any launch shape can run them.
#pragma once

#include "passes/analysis/KernelFacts.h"

namespace cuopt {

/// How a kernel uses one axis of its launch. Whatever replaces one of these expressions must have
/// its type, which is mostly unsigned.
struct FlatAxis {
  /// Each equals `blockIdx * blockDim + threadIdx`, however it is spelled.
  std::vector<const Expr *> indices;
  /// Each equals `gridDim * blockDim`, as in a grid-stride loop.
  std::vector<const Expr *> totals;
  /// The index may not fit in an int, so counts of threads need 64 bits.
  bool wide = false;
  /// Every launch has one block of one thread along it.
  bool single = false;

  bool isUsed() const { return !indices.empty() || !totals.empty(); }
};

struct FlatThreads {
  std::array<FlatAxis, 3> axes;
  /// Locals such as `tx = threadIdx.x`, which only the expressions above use.
  std::set<const VarDecl *> parts;
};

/// Declines unless the threads share no memory of their block, never wait for each other, and use
/// their coordinates in no other way. An axis that is neither used nor single repeats the work.
FlatThreads flatThreads(const KernelFacts &facts);

/// Every mention of a coordinate in the kernel. Declines if one is read where the kernel's text
/// does not show it, as in a function that it calls.
std::vector<const Expr *> visibleCoordinates(const Body &body);

/// Whether every launch has at least `bound` threads along the axis, as `(n + 255) / 256` blocks
/// of 256 have for `n`. Then a guard `index < bound` alone says which threads do anything.
/// `bound` is an expression of the kernel.
bool launchesCover(const KernelFacts &facts, unsigned axis, const Expr *bound);

} // namespace cuopt
