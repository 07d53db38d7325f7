#pragma once

#include "rewriter/search/Budget.h"
#include "rewriter/search/Race.h"

namespace cuopt {

/// Searches combinations of passes. The first round holds every single step, and chains of the
/// passes that reshape a kernel, since one of these often only opens the way for the next. Each
/// later round adds one step to the leaders. All kernels of a group share each round.
class Beam {
public:
  Beam(Lab &lab, const Budget &budget, Passes passes, bool mayReorder)
      : lab_(lab), budget_(budget), passes_(std::move(passes)), mayReorder_(mayReorder) {}

  /// The kernels that are searched side by side; more wait for their turn.
  static constexpr std::size_t kGroupSize = 8;

  void explore(const std::vector<KernelId> &hottestFirst);
  /// Measures the finalists again on fresh samples, which then decide their order.
  void confirm();
  const std::deque<Race> &races() const { return races_; }

private:
  struct Entry {
    Race *race = nullptr;
    /// Null stands for the kernel as it is.
    Attempt *attempt = nullptr;
  };
  using Entries = std::vector<Entry>;

  void exploreGroup(const Entries &roots);
  Entries opening(const Entries &roots);
  Entries leadersOf(const Entries &roots) const;
  Entries extend(const Entries &parents, const Passes &passes);
  void measure(const Entries &entries, Samples samples);

  Lab &lab_;
  const Budget &budget_;
  Passes passes_;
  bool mayReorder_;
  std::deque<Race> races_;
};

} // namespace cuopt
