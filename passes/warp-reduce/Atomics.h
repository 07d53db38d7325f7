#pragma once

#include "passes/analysis/KernelFacts.h"
#include "passes/edit/Editor.h"

namespace cuopt {

struct AtomicOperation;

/// An atomic update that many threads make to one global address, ignoring its result.
struct ContendedAtomic {
  const CallExpr *call = nullptr;
  const AtomicOperation *operation = nullptr;
  Access access;
  FloatOrder floatOrder = FloatOrder::Kept;
};

/// Nothing if the access is no atomic to a block-wide address; declines if it cannot be combined.
std::optional<ContendedAtomic> matchAtomic(const KernelFacts &facts, const Access &access,
                                           bool reorderFloats);

/// Each warp makes one update, at the same point in the program.
void aggregateByWarp(ArrayRef<ContendedAtomic> atomics, Editor &editor, Candidate &candidate);

/// Each block makes one update, at the end of the kernel. Declines if the delay could be seen.
void aggregateByBlock(const KernelFacts &facts, ArrayRef<ContendedAtomic> atomics, Editor &editor,
                      Candidate &candidate);

} // namespace cuopt
