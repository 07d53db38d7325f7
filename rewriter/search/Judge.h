#pragma once

#include "rewriter/search/Meter.h"

namespace cuopt {

/// One candidate under test.
struct Pick {
  const Proposal *proposal = nullptr;
  const Candidate *candidate = nullptr;
};

struct Finding {
  /// Why the candidate cannot be used, if it cannot.
  std::optional<std::string> rejection;
  /// By kernel, if the program was run.
  std::map<KernelId, Judgement> judgements;
  /// The candidate's kernels, and after it any that it added.
  Spending before;
  Spending after;
  /// The source that was tested, with the other picks of its trial.
  Overlay version;
};

struct Trial {
  /// One for each pick.
  std::vector<Finding> findings;
  /// False if the picks had to be tested apart to find which one fails.
  bool together = true;
  std::vector<Workload> workloads;
};

/// Tests candidates against the accepted source. Candidates for different kernels share a build
/// and a run, since resources, times and writes are all known by kernel.
class Judge {
public:
  struct Effort {
    int runs = 0;
    /// Also build for the architectures that the owner's commands name.
    bool forOwnerToo = false;
    bool timeAcceptedToo = false;
  };

  /// `runner` is null if nothing is to be run. `accepted` holds the runs of the accepted source.
  Judge(const Workspace &workspace, const Meter &meter, Runner *runner,
        const std::vector<Workload> &accepted);

  std::optional<Overlay> versionWith(const std::vector<Pick> &picks) const;
  Trial test(const std::vector<Pick> &picks, Effort effort) const;
  /// Why no run can vouch for a change to these kernels, if none can.
  std::optional<std::string> whyUnverifiable(const Proposal &proposal) const;

private:
  Trial testApart(const std::vector<Pick> &picks, Effort effort, const Finding &failure) const;
  Expectations expectationsFor(const std::vector<Pick> &picks, const Executable &executable) const;
  bool holds(const Executable &executable, const std::vector<Pick> &picks) const;
  /// Returns a difference, which no single pick can be blamed for yet.
  std::optional<Judgement> compare(const std::vector<Pick> &picks, Trial &trial) const;
  void measure(const Pick &pick, const std::vector<Workload> &before,
               const std::vector<Workload> &after, Finding &finding) const;

  const Workspace &workspace_;
  const Meter &meter_;
  Runner *runner_;
  const std::vector<Workload> &accepted_;
};

} // namespace cuopt
