#pragma once

#include "runtime/gpu/Driver.h"
#include "runtime/gpu/GpuMemory.h"
#include "runtime/gpu/ReplayLog.h"

namespace cuopt::gpu {

/// Follows the plan of a replay run, and ends the process after its last sample.
class ReplayRun {
public:
  explicit ReplayRun(const std::filesystem::path &folder);

  void launching(const PendingLaunch &launch, const Allocations &allocations, GpuMemory &memory);

private:
  std::vector<trace::Sample> remaining_;
  std::map<std::string, std::uint64_t> launches_;
  ReplayLog log_;
};

} // namespace cuopt::gpu
