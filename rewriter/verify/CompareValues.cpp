#include "rewriter/verify/CompareValues.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/Sequence.h>
#include <llvm/Support/FormatVariadic.h>

#include <cmath>
#include <cstring>
#include <limits>

namespace cuopt {
namespace {

using Runs = std::span<const Observation *const>;

// A few runs understate how far a result can stray.
constexpr double kSpreadFactor = 8;
// Variation beyond this share of the largest value is no rounding: the inputs differ.
constexpr double kMostRounding = 0.05;

template <typename T> T elementAt(const Observation &seen, std::size_t index) {
  T value;
  std::memcpy(&value, seen.bytes->data() + index * sizeof value, sizeof value);
  return value;
}

template <typename T>
Judgement differenceAt(const Observation &before, const Observation &after, std::size_t index) {
  const auto text = [&](const Observation &seen) {
    if constexpr (std::is_floating_point_v<T>)
      return llvm::formatv("{0:e9}", elementAt<T>(seen, index)).str();
    else
      return std::to_string(elementAt<T>(seen, index));
  };
  return {Verdict::Different,
          llvm::formatv("differs at {0} {1}: {2} became {3}", sizeof(T) == 1 ? "byte" : "index",
                        index, text(before), text(after))};
}

Judgement firstDifference(const Observation &before, const Observation &after, ElementType type) {
  if (!before.bytes || !after.bytes)
    return {Verdict::Different, "differs"};
  const std::size_t byte =
      std::ranges::mismatch(*before.bytes, *after.bytes).in1 - before.bytes->begin();
  if (byte == before.size)
    return {Verdict::Different, "differs"};
  if (type == ElementType::Float && before.size % 4 == 0)
    return differenceAt<float>(before, after, byte / 4);
  if (type == ElementType::Double && before.size % 8 == 0)
    return differenceAt<double>(before, after, byte / 8);
  return differenceAt<std::uint8_t>(before, after, byte);
}

bool isAllNan(const Observation &seen, ElementType type) {
  const auto allOf = [&]<typename T>(T) {
    return seen.size >= sizeof(T) &&
           llvm::all_of(llvm::seq(seen.size / sizeof(T)),
                        [&](std::size_t index) { return std::isnan(elementAt<T>(seen, index)); });
  };
  return seen.bytes && ((type == ElementType::Float && allOf(0.0F)) ||
                        (type == ElementType::Double && allOf(0.0)));
}

template <typename T> double spreadAt(Runs runs, std::size_t index) {
  const double first = elementAt<T>(*runs[0], index);
  double spread = 0;
  for (const Observation *run : runs) {
    const double value = elementAt<T>(*run, index);
    if (value != first && !(std::isnan(value) && std::isnan(first)))
      spread = std::isfinite(value - first) ? std::max(spread, std::abs(value - first)) : INFINITY;
  }
  return spread;
}

template <typename T>
Judgement compareFloats(Runs before, const Observation &after, std::uint64_t terms) {
  const std::size_t count = after.size / sizeof(T);
  double largest = 0;
  double mean = 0;
  double widest = 0;
  for (std::size_t index = 0; index < count; ++index) {
    if (const double value = elementAt<T>(*before[0], index); std::isfinite(value)) {
      largest = std::max(largest, std::abs(value));
      mean += std::abs(value) / static_cast<double>(count);
    }
    widest = std::max(widest, spreadAt<T>(before, index));
  }
  if (widest > kMostRounding * largest)
    return {Verdict::Unverified, "varies between runs of the original by more than rounding"};
  // Rounding errors add up like a random walk. An element that stood still in a few runs may
  // still move, in proportion, as far as the others did.
  const double rounding =
      2 * std::numeric_limits<T>::epsilon() * std::sqrt(static_cast<double>(terms));
  const double relative = rounding + (widest > 0 ? kSpreadFactor * widest / largest : 0);
  double worst = 0;
  for (std::size_t index = 0; index < count; ++index) {
    const double expected = elementAt<T>(*before[0], index);
    const double actual = elementAt<T>(after, index);
    if (expected == actual || (std::isnan(expected) && std::isnan(actual)))
      continue;
    const double error = std::abs(actual - expected);
    // A sum whose terms cancel is small, but its error is that of its neighbours.
    const double allowed = std::max({kSpreadFactor * spreadAt<T>(before, index),
                                     relative * std::abs(expected), rounding * mean});
    if (!std::isfinite(error) || error > allowed)
      return differenceAt<T>(*before[0], after, index);
    worst = std::max(worst, error);
  }
  return {Verdict::WithinTolerance,
          llvm::formatv("is a sum in no fixed order, and differs by at most {0:e1}", worst)};
}

} // namespace

Judgement compareValues(Runs before, const Observation &after, ElementType type,
                        std::uint64_t reorderedTerms) {
  const Observation &first = *before[0];
  if (llvm::any_of(before, [&](const Observation *run) { return run->size != first.size; }))
    return {Verdict::Unverified, "varies in size between runs of the original"};
  if (after.size != first.size)
    return {Verdict::Different, llvm::formatv("has {0} bytes, not {1}", after.size, first.size)};
  const bool varies =
      llvm::any_of(before, [&](const Observation *run) { return run->hash != first.hash; });
  if (!varies && after.hash == first.hash)
    return isAllNan(first, type)
               ? Judgement{Verdict::Unverified, "holds only NaN, which hides any difference"}
               : Judgement{};
  const std::size_t width = type == ElementType::Float ? 4 : type == ElementType::Double ? 8 : 0;
  if (!varies && (!reorderedTerms || type == ElementType::Integer))
    return firstDifference(first, after, type);
  if (!width || first.size % width != 0)
    return {Verdict::Unverified,
            varies ? "varies between runs of the original"
                   : "differs, and its type is not known well enough to allow for rounding"};
  if (!after.bytes || llvm::any_of(before, [](const Observation *run) { return !run->bytes; }))
    return {Verdict::Unverified, "is too large to compare within a tolerance; run a smaller input"};
  return width == 4 ? compareFloats<float>(before, after, reorderedTerms)
                    : compareFloats<double>(before, after, reorderedTerms);
}

} // namespace cuopt
