#pragma once

#include "runtime/trace/Protocol.h"

#include <map>
#include <string>

namespace cuopt::gpu {

/// Starts to collect the device's own timestamps of every kernel, on any stream.
bool startKernelTimes();

/// The totals so far, by symbol.
std::map<std::string, trace::Cost> collectKernelTimes();

} // namespace cuopt::gpu
