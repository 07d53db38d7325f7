#pragma once

#include "runtime/gpu/ReplayLog.h"
#include "runtime/gpu/StandIn.h"

namespace cuopt::gpu {

/// Runs the program's kernel and each contender on a snapshot of the pending launch, first to see
/// what they write and then to time them, and leaves memory as it was. If a contender faults or
/// hangs, the context is lost, so this ends the process.
trace::SampleResult holdContest(const trace::Sample &sample, const PendingLaunch &launch,
                                const Allocations &allocations, GpuMemory &memory, ReplayLog &log);

} // namespace cuopt::gpu
