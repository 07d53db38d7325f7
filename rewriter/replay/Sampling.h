#pragma once

#include "runtime/trace/Protocol.h"

#include <map>
#include <span>

namespace cuopt {

/// The samples that guide the search, or others that confirm its result.
enum class Samples { Usual, Fresh };

/// Chooses a few of a kernel's launches to stand for all. Returns, by a launch's index, the share
/// of the kernel's time that it stands for. Early launches are preferred, since a replay run ends
/// after its last sample. Fresh samples are other launches, where there are others like them.
std::map<std::size_t, double> chooseLaunches(std::span<const trace::Launch> launches,
                                             Samples which);

} // namespace cuopt
