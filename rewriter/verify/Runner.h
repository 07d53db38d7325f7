#pragma once

#include "rewriter/build/Builder.h"
#include "rewriter/verify/Launcher.h"
#include "rewriter/verify/RunFolder.h"
#include "rewriter/verify/Trace.h"

namespace cuopt {

/// One program with one set of arguments.
struct Job {
  const Executable *executable = nullptr;
  const Words *arguments = nullptr;

  auto operator<=>(const Job &) const = default;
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
         Launcher &launcher, Device device, Words variableSymbols);

  Device device() const { return device_; }
  /// Runs each workload until it has `count` runs, or a problem. On the CPU executor every second
  /// run takes the threads in reverse order, which shows what depends on their order.
  void complete(const std::vector<Workload *> &workloads, const Overlay &version,
                std::size_t count);
  /// Runs a job on the GPU with the replay plan in `folder`.
  Finished replay(const Job &job, const Overlay &version, const fs::path &folder);

private:
  Command commandFor(const Job &job, const Overlay &version);
  void addRun(Workload &workload, const Overlay &version);
  Trace runOnce(const Job &job, const Overlay &version, bool reversed);

  const Project &project_;
  const Options &options_;
  const Scratch &scratch_;
  Builder &builder_;
  Launcher &launcher_;
  Device device_;
  Words variableSymbols_;
  RunFolder folder_;
};

} // namespace cuopt
