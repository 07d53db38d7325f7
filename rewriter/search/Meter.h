#pragma once

#include "rewriter/search/Workspace.h"
#include "rewriter/verify/Compare.h"
#include "rewriter/verify/Runner.h"
#include "rewriter/verify/Timing.h"

namespace cuopt {

/// A kernel's use of the multiprocessor; of a template, the worst of each over its instances.
struct Footprint {
  Resources resources;
  /// At the proved block size, or else at 256 threads.
  double occupancy = 0;
  bool blockSizeKnown = true;
};

/// What a set of kernels cost over all workloads.
struct Spending {
  Timing time;
  trace::Cost counts;
};

/// Measures kernels in versions of the project: by compiling them, and from their runs.
class Meter {
public:
  Meter(const Project &project, const Workspace &workspace, Builder &builder, int arch);

  /// Compiles versions side by side, so that later questions are answered from the cache.
  void precompile(const std::vector<Overlay> &versions, bool forOwnerToo) const;
  std::optional<std::string> compileError(const Overlay &version, bool forOwnerToo) const;

  /// Nothing if ptxas did not report the kernel.
  std::optional<Footprint> footprint(const KernelInfo &kernel, const Overlay &version) const;
  /// Why `version` is unsafe for the kernel compared with the accepted source: it needs more
  /// stack, or a launch that worked could fail.
  std::optional<std::string> regression(const KernelInfo &kernel, const Overlay &version,
                                        bool forOwnerToo) const;

  /// The signatures under which the kernel runs in a program.
  std::set<std::string> signatures(const KernelInfo &kernel, const Executable &executable) const;
  std::set<std::string> signatures(const KernelInfo &kernel) const;

  using Selector = std::function<bool(const Executable &, const std::string &signature)>;
  static Spending spending(const std::vector<Workload> &workloads, const Selector &selected);
  Selector only(const KernelInfo &kernel) const;

private:
  std::optional<std::string> regression(const KernelInfo &kernel, const KernelInfo &edited,
                                        const Overlay &version, bool forOwnerToo) const;
  std::vector<Builder::For> audiences(std::size_t command, bool forOwnerToo) const;
  std::string signature(const InstanceInfo &instance) const;

  const Project &project_;
  const Workspace &workspace_;
  Builder &builder_;
  int arch_;
};

} // namespace cuopt
