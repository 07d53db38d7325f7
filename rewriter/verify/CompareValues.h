#pragma once

#include "rewriter/verify/Compare.h"

namespace cuopt {

/// Compares one result with the same result of each run before the edit. `reorderedTerms` is the
/// length of the longest sum whose order the edit changed, or 0. The reason completes a sentence
/// that begins with the buffer's name.
Judgement compareValues(std::span<const Observation *const> before, const Observation &after,
                        ElementType type, std::uint64_t reorderedTerms);

/// Estimates the terms of a sum that a launch makes: one for each thread, or else each element of
/// its largest input goes into one element of the result.
inline std::uint64_t longestSum(std::uint64_t threads, std::size_t inputBytes,
                                std::size_t resultBytes) {
  return std::max<std::uint64_t>(threads, inputBytes / std::max<std::size_t>(resultBytes, 1));
}

} // namespace cuopt
