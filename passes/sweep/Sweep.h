// A sweep is a kernel whose threads all run one loop over the same range, and only read memory in
// it. Its loads can be made by other threads, ahead of time, without changing any arithmetic.
#pragma once

#include "passes/analysis/FlatThreads.h"
#include "passes/analysis/Prologue.h"
#include "passes/analysis/UnitLoop.h"

namespace cuopt {

/// Which of the global indices a value depends on, one bit an axis.
using Axes = unsigned;
inline constexpr Axes kAlongX = 1;
inline constexpr Axes kAlongY = 2;

/// The reads of one element in each round, whose address any thread can compute.
struct Operand {
  std::vector<const Expr *> reads;
  const VarDecl *root = nullptr;
  Axes axes = 0;
  std::int64_t size = 0;
  /// Its rounds lie next to each other in memory, not its threads.
  bool isRow = false;
};

struct Sweep {
  FlatThreads flat;
  /// The axes whose threads are dealt out anew. Along the others, a block has one thread.
  Axes axes = 0;
  UnitLoop loop;
  /// Statements whose effect is the same for a whole block, and which all its threads may run.
  std::vector<const Stmt *> common;
  std::vector<Outcome> guards;
  /// What a thread that passes the guards does before and after the loop.
  std::vector<const Stmt *> before;
  std::vector<const Stmt *> after;
  /// Locals that can be computed anywhere from the indices and the counter, with the axes of each.
  std::map<const VarDecl *, Axes> derived;
  /// The other locals that are declared before the loop, in order.
  std::vector<const VarDecl *> state;
  std::vector<Operand> operands;

  Axes axesOf(const Stmt *code) const;
  /// With a guard such as `x < y`, no test of one index tells whether its operands are read.
  bool relatesAxes() const;
};

/// Whether the threads of a block differ along y as well as x.
bool spansPlane(const KernelFacts &facts);

/// Nothing if the kernel has no loop that resembles a sweep over these axes, as judged by whether
/// `wanted` likes the axes of one of its loads. Declines if it has one that is not quite a sweep.
std::optional<Sweep> findSweep(const KernelFacts &facts, Axes axes,
                               llvm::function_ref<bool(Axes)> wanted);

} // namespace cuopt
