#pragma once

#include "rewriter/verify/Compare.h"

namespace cuopt {

/// Compares one result with the same result of each run before the edit. `reorderedTerms` is the
/// length of the longest sum whose order the edit changed, or 0. The reason completes a sentence
/// that begins with the buffer's name.
Judgement compareValues(std::span<const Observation *const> before, const Observation &after,
                        ElementType type, std::uint64_t reorderedTerms);

} // namespace cuopt
