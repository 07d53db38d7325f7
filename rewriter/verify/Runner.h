#pragma once

#include "rewriter/build/Builder.h"
#include "rewriter/verify/Trace.h"

namespace cuopt {

/// The runs of one program with one set of arguments.
struct Workload {
  const Executable *executable = nullptr;
  std::vector<Trace> runs;
  /// Why there are no runs, if the program did not link.
  std::optional<std::string> buildError;
};

/// Runs versions of the user's programs, one at a time, away from the user's files.
class Runner {
public:
  Runner(const Project &project, const Options &options, const Scratch &scratch, Builder &builder,
         Device device, Words variableSymbols);

  Device device() const { return device_; }

  /// Runs each of `executables` with each set of arguments. On the CPU executor every second run
  /// takes the threads in reverse order, which shows what depends on their order.
  std::vector<Workload> run(const std::vector<const Executable *> &executables,
                            const Overlay &changes, int times);

private:
  Trace runOnce(const fs::path &program, const Words &arguments, bool reversed) const;

  const Project &project_;
  const Options &options_;
  const Scratch &scratch_;
  Builder &builder_;
  Device device_;
  Words variableSymbols_;
  fs::path directory_;
};

} // namespace cuopt
