#pragma once

#include "rewriter/search/Lab.h"

#include <deque>

namespace cuopt {

struct Attempt {
  Variant variant;
  /// The attempt that lacks only the last step; null for a first step.
  const Attempt *parent = nullptr;
  Measurement measured;
  /// Whether all later passes have been tried on it.
  bool extended = false;
  /// Whether it missed the final round, so that its time is not confirmed.
  bool eliminated = false;

  bool isTimed() const { return measured.status == Measurement::Timed; }
  bool reorders() const { return variant.floatOrder() == FloatOrder::Reordered; }
};

/// All that was tried for one kernel.
struct Race {
  KernelId kernel;
  /// Whether variants that reorder sums may win, or are only timed.
  bool mayReorder = false;
  std::deque<Attempt> attempts;
  /// Why replay cannot judge the kernel, if it cannot.
  std::optional<std::string> unserved;
  /// Whether the budget left something untried.
  bool cutOff = false;

  bool mayWin(const Attempt &attempt) const {
    return attempt.isTimed() && (mayReorder || !attempt.reorders());
  }
  /// The speedup of the fastest that may win, or 1.
  double bestSpeedup() const;
  /// A few that are worth a patch, best first. Of two that tie, the smaller patch is the better.
  std::vector<const Attempt *> finalists() const;
  /// The fastest of those that only --fp=reorder would allow; null if there is none.
  const Attempt *bestForbidden() const;
};

/// Why a measured gain is not worth a patch, if it is not.
std::optional<std::string> whyNotWorthwhile(const Measurement &measured);

} // namespace cuopt
