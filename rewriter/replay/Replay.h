#pragma once

#include "rewriter/verify/Compare.h"
#include "runtime/trace/Replay.h"

namespace cuopt {

/// What replaying one launch showed.
class Replayed {
public:
  Replayed(trace::SampleResult result, std::shared_ptr<const std::string> data)
      : result_(std::move(result)), data_(std::move(data)) {}

  /// Why the launch could not be replayed; empty if it was.
  const std::string &failure() const { return result_.failure; }
  /// Null if the contender did not take part.
  const trace::Run *runOf(std::size_t contender) const;
  /// Whether the program's own kernel wrote something that a fault in a contender would show in.
  bool hasResults(const std::vector<BufferInfo> &parameters) const;
  /// False if a buffer differs from what the program's own kernel wrote, and only its start is
  /// there to judge the rounding by.
  bool isComparedInFull(const trace::Run &run) const;
  /// A run's time as a share of that of the program's own kernel.
  double relativeTime(const trace::Run &run) const;
  /// Compares what a run wrote with what the program's own kernel wrote. `reorderedThreads` is the
  /// size of the launch if the contender reorders a sum, and else 0.
  Judgement compare(const trace::Run &run, const std::vector<BufferInfo> &parameters,
                    const std::map<std::string, BufferInfo> &variables,
                    std::uint64_t reorderedThreads) const;

private:
  Observation observe(const trace::Run &run, const trace::BufferUse &buffer) const;

  trace::SampleResult result_;
  std::shared_ptr<const std::string> data_;
};

struct ReplayOutcome {
  /// By id; has every sample of the plan.
  std::map<std::size_t, Replayed> samples;
  /// The contenders that ended the process, and how.
  std::map<std::size_t, std::string> casualties;
};

/// Runs the user's program with the plan in a folder.
using RunPlan = std::function<Finished(const fs::path &folder)>;

/// Replays all samples. When a contender ends the process, the rest go on in a new one without it.
ReplayOutcome replay(std::vector<trace::Sample> plan, const Scratch &scratch, const RunPlan &run);

} // namespace cuopt
