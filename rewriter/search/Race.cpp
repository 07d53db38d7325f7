#include "rewriter/search/Race.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/FormatVariadic.h>

namespace cuopt {
namespace {

constexpr double kTie = 1.02;
// A little above what the whole program must show, since failing there costs a build and runs.
constexpr double kLeastGain = 1.04;
constexpr double kLeastGainOfMinorKernel = 1.15;
constexpr double kLeastSaving = 0.005;
constexpr std::size_t kMostFinalists = 4;
constexpr std::size_t kMostOfOneFamily = 2;

Passes familyOf(const Variant &variant) {
  Passes family;
  for (const Step &step : variant.steps)
    if (step.pass->aim == Aim::Traffic)
      family.push_back(step.pass);
  return family;
}

} // namespace

std::optional<std::string> whyNotWorthwhile(const Measurement &measured) {
  if (measured.speedup < kLeastGain)
    return llvm::formatv("measured {0:f2}x, and a patch takes {1:f2}x", measured.speedup,
                         kLeastGain);
  if (measured.speedup < kLeastGainOfMinorKernel &&
      measured.share * (1 - 1 / measured.speedup) < kLeastSaving)
    return llvm::formatv("measured {0:f2}x, but the kernel takes only {1:f1}% of the time",
                         measured.speedup, 100 * measured.share);
  return std::nullopt;
}

double Race::bestSpeedup() const {
  double best = 1;
  for (const Attempt &attempt : attempts)
    if (mayWin(attempt))
      best = std::max(best, attempt.measured.speedup);
  return best;
}

std::vector<const Attempt *> Race::finalists() const {
  std::vector<const Attempt *> rest;
  for (const Attempt &attempt : attempts)
    if (!unserved && !attempt.eliminated && mayWin(attempt) && !whyNotWorthwhile(attempt.measured))
      rest.push_back(&attempt);
  std::ranges::stable_sort(rest, std::greater(),
                           [](const Attempt *each) { return each->measured.speedup; });
  // If the whole program shows a fault in the winner, its close relatives probably share it.
  std::map<Passes, std::size_t> byFamily;
  std::vector<const Attempt *> chosen;
  while (!rest.empty() && chosen.size() < kMostFinalists) {
    const auto slower = llvm::find_if(rest, [&](const Attempt *each) {
      return each->measured.speedup * kTie < rest.front()->measured.speedup;
    });
    const auto smallest = std::ranges::min_element(
        rest.begin(), slower, {}, [](const Attempt *each) { return each->variant.patchSize(); });
    if (++byFamily[familyOf((*smallest)->variant)] <= kMostOfOneFamily)
      chosen.push_back(*smallest);
    rest.erase(smallest);
  }
  return chosen;
}

const Attempt *Race::bestForbidden() const {
  const Attempt *best = nullptr;
  for (const Attempt &attempt : attempts)
    if (attempt.isTimed() && !mayWin(attempt) &&
        (!best || attempt.measured.speedup > best->measured.speedup))
      best = &attempt;
  return best;
}

} // namespace cuopt
