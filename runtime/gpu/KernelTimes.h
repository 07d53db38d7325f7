#pragma once

#include "runtime/trace/Protocol.h"

#include <map>
#include <string>
#include <vector>

namespace cuopt::gpu {

struct KernelLog {
  trace::Cost cost;
  /// By the time at which they started. Of very many, only the first.
  std::multimap<std::uint64_t, trace::Launch> launches;
};

/// Starts to collect the device's own timestamps of every kernel, on any stream.
bool startKernelTimes();

/// Moves the times of finished kernels out of the context, which may then be destroyed.
void flushKernelTimes();

/// The kernels that have finished since the last call, by symbol, apart from the agent's own.
std::map<std::string, KernelLog> takeKernelTimes();

} // namespace cuopt::gpu
