#pragma once

#include "rewriter/build/Builder.h"
#include "rewriter/verify/RunFolder.h"
#include "rewriter/verify/Trace.h"

namespace cuopt {

/// One program with one set of arguments.
struct Job {
  const Executable *executable = nullptr;
  const Words *arguments = nullptr;

  bool operator==(const Job &) const = default;
};

/// The runs of one version of a job.
struct Workload {
  Job job;
  std::vector<Trace> runs;
  /// Why there are no runs, if the program did not link.
  std::optional<std::string> buildError;

  /// Why these runs cannot serve as a reference, if they cannot.
  std::optional<std::string> problem() const;
};

/// Runs versions of the user's programs, one at a time, away from the user's files.
class Runner {
public:
  Runner(const Project &project, const Options &options, const Scratch &scratch, Builder &builder,
         Device device, Words variableSymbols);

  /// Returns the workloads of each version. The versions take turns, so that a drifting clock
  /// affects them alike. On the CPU executor every second run takes the threads in reverse order,
  /// which shows what depends on their order.
  std::vector<std::vector<Workload>> run(const std::vector<Job> &jobs,
                                         const std::vector<Overlay> &versions, int times);

private:
  struct Linked {
    fs::path program;
    Renaming renaming;
    std::optional<std::string> error;
  };

  void addRun(Workload &workload, const Linked &program);
  Trace runOnce(const Linked &program, const Words &arguments, bool reversed);

  const Project &project_;
  const Options &options_;
  const Scratch &scratch_;
  Builder &builder_;
  Device device_;
  Words variableSymbols_;
  RunFolder folder_;
};

} // namespace cuopt
