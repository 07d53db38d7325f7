// Which launch shapes are worth trying. These are estimates: no rewrite relies on them.
#pragma once

#include "passes/analysis/KernelFacts.h"

namespace cuopt {

/// Whether neighbours along an axis of the launch reach addresses far apart.
bool isStridedAlong(const KernelFacts &facts, const Access &access, unsigned axis);

/// The axis along which a warp would make fewer strided accesses than along x, if there is one.
std::optional<unsigned> betterLaneAxis(const KernelFacts &facts);

/// Sizes that may suit the kernel better than its blocks do, the likeliest first.
std::vector<std::int64_t> betterBlockSizes(const KernelFacts &facts, bool willBeTimed);

/// Whether every launch has a block of this shape already.
bool hasBlock(const KernelFacts &facts, std::int64_t width, std::int64_t height);

} // namespace cuopt
