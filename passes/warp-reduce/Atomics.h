#pragma once

#include "passes/analysis/AtomicUpdates.h"
#include "passes/edit/Editor.h"

namespace cuopt {

/// Nothing if the access is no atomic to a block-wide address; declines if it cannot be combined.
std::optional<AtomicUpdate> matchAtomic(const KernelFacts &facts, const Access &access,
                                        bool reorderFloats);

/// Each warp makes one update, at the same point in the program.
void aggregateByWarp(ArrayRef<AtomicUpdate> atomics, Editor &editor, Candidate &candidate);

/// Each block makes one update, at the end of the kernel. Declines if the delay could be seen.
void aggregateByBlock(const KernelFacts &facts, ArrayRef<AtomicUpdate> atomics, Editor &editor,
                      Candidate &candidate);

} // namespace cuopt
