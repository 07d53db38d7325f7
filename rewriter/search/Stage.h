#pragma once

#include "rewriter/search/Judge.h"

namespace cuopt {

/// Chooses among the candidates of one pass. All are screened first, by a compile and on a GPU by
/// one run. The best of each proposal are then confirmed together, on fresh runs.
class Stage {
public:
  struct Outcome {
    /// Null if no candidate survived.
    const Candidate *chosen = nullptr;
    /// That of the chosen candidate, or else the most telling rejection.
    Finding finding;
  };

  Stage(const Pass &pass, const Workspace &workspace, const Meter &meter, const Judge &judge,
        std::optional<Device> device);

  /// Returns the outcome of each proposal. All of them have candidates.
  std::vector<Outcome> choose(const std::vector<const Proposal *> &proposals);
  /// The runs of the source with all chosen candidates.
  std::vector<Workload> takeWorkloads() { return std::move(workloads_); }

  static int confirmingRuns(Device device) { return device == Device::Gpu ? 3 : 2; }

private:
  struct Contender {
    Pick pick;
    Finding finding;
  };
  /// The candidates of a proposal that are still in the race, best first.
  using Field = std::vector<Contender>;

  std::vector<Field> screen(const std::vector<const Proposal *> &proposals) const;
  void rank(Field &field) const;
  void confirm(std::vector<Field> &fields, std::vector<Outcome> &outcomes);
  std::optional<Footprint> footprint(const Pick &pick, const Overlay &version) const;
  std::optional<std::string> whyNoGain(const Pick &pick, const Finding &finding,
                                       bool confirming) const;

  const Pass &pass_;
  const Workspace &workspace_;
  const Meter &meter_;
  const Judge &judge_;
  std::optional<Device> device_;
  std::vector<Workload> workloads_;
};

} // namespace cuopt
