#pragma once

#include "passes/coarsen/ElementWise.h"
#include "passes/edit/Reindexer.h"

namespace cuopt {

/// The numbers of adjacent elements worth trying, the one that fills 16 bytes first.
std::vector<std::int64_t> packWidths(const ElementWise &elements);

/// Puts the work in a loop over `width` adjacent elements, and its streams in registers. For
/// threads, `reindexer` has given the first of them its index; for a loop it is null.
void packElements(const KernelFacts &facts, const ElementWise &elements, std::int64_t width,
                  Editor &editor, const Reindexer *reindexer);

} // namespace cuopt
