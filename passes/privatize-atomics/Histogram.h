#pragma once

#include "passes/analysis/AtomicUpdates.h"

namespace cuopt {

/// A global array that threads update with one kind of atomic, at places that the data decides.
struct Histogram {
  /// A pointer parameter or a __device__ array.
  const VarDecl *array = nullptr;
  std::vector<AtomicUpdate> updates;
  /// How many bins it seems to have. This only sizes the private copy; nothing relies on it.
  std::optional<std::int64_t> likelyBins;
};

/// The histograms whose updates may wait for the kernel's end. The others are declined.
std::vector<Histogram> findHistograms(const KernelFacts &facts, bool reorderFloats,
                                      Proposal &proposal);

} // namespace cuopt
