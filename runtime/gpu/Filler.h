#pragma once

#include "runtime/gpu/Snapshot.h"
#include "runtime/trace/Replay.h"

namespace cuopt::gpu {

/// Puts made-up numbers in the buffers that some arguments of a launch point into, for as long as
/// it lives. Throws std::runtime_error if it cannot.
class Filler {
public:
  Filler(const std::vector<trace::Filling> &fillings, const PendingLaunch &launch,
         const Allocations &allocations, GpuMemory &memory);
  ~Filler() { saved_.restoreAll(); }
  Filler(const Filler &) = delete;
  Filler &operator=(const Filler &) = delete;

private:
  Snapshot saved_;
};

} // namespace cuopt::gpu
