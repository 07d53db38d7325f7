#pragma once

#include "rewriter/replay/Sampling.h"
#include "rewriter/search/Variant.h"
#include "rewriter/verify/Compare.h"

namespace cuopt {

struct Measurement {
  enum Status {
    /// It is equal to the original, and `speedup` is known.
    Timed,
    Rejected,
    /// The budget left no time for it.
    CutOff,
    /// No variant of this kernel can be measured here.
    Unserved,
  };

  Status status = CutOff;
  /// Why it is rejected or unserved.
  std::string reason;
  /// Of its results, if it ran.
  std::optional<Verdict> verdict;
  double speedup = 0;
  /// The original kernel's share of the time of all kernels.
  double share = 0;
  std::optional<Resources> resources;
  /// The signatures of the instances for which made-up numbers bear the verdict out.
  std::set<std::string> madeUpInputs;
};

/// Where the beam search gets variants and their times.
class Lab {
public:
  virtual ~Lab() = default;

  /// For each parent, the variants that add a step by one of the passes after its last.
  virtual std::vector<std::vector<Variant>> extend(const Picks &parents, const Passes &passes) = 0;
  /// The variants must stay where they are for as long as the lab lives. Those that come first are
  /// the last to be cut off.
  virtual std::vector<Measurement> measure(const Picks &variants, Samples samples) = 0;
};

} // namespace cuopt
