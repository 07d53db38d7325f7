#include "rewriter/search/Beam.h"

#include <llvm/ADT/STLExtras.h>

namespace cuopt {
namespace {

/// For each kernel, how many chains of one step and of two are extended before any is measured.
constexpr std::array<std::size_t, 2> kBlindWidths{5, 3};
constexpr std::size_t kMostInRound = 40;
constexpr std::size_t kWidth = 2;
constexpr int kMostLaterRounds = 3;
/// A leader's last step gained this much, and it reaches this share of the best speedup.
constexpr double kLeastStep = 1.03;
constexpr double kWithinReach = 0.75;
/// A kernel with less of the time joins a round, but is no reason to hold one.
constexpr double kMinorShare = 0.02;

double speedupBefore(const Attempt &attempt) {
  for (const Attempt *earlier = attempt.parent; earlier; earlier = earlier->parent)
    if (earlier->isTimed())
      return earlier->measured.speedup;
  return 1;
}

/// Passes offer their likeliest candidate first.
std::size_t unlikeliness(const Variant &variant) {
  std::size_t sum = 0;
  for (const Step &step : variant.steps)
    sum += step.index + (step.pass->aim == Aim::Resources);
  return sum;
}

/// Whether a shorter chain with the same last step does as well, so that a step is dead weight.
bool hasIdleStep(const Attempt &attempt, const Race &race) {
  const Step &last = attempt.variant.steps.back();
  return llvm::any_of(race.attempts, [&](const Attempt &other) {
    const Step &its = other.variant.steps.back();
    return other.isTimed() && other.variant.steps.size() < attempt.variant.steps.size() &&
           its.pass == last.pass && its.index == last.index &&
           other.reorders() == attempt.reorders() &&
           other.measured.speedup * kLeastStep > attempt.measured.speedup;
  });
}

template <typename Entries> void keepForEachRace(Entries &entries, std::size_t most) {
  std::map<const Race *, std::size_t> seen;
  Entries kept;
  for (const auto &entry : entries)
    if (++seen[entry.race] <= most)
      kept.push_back(entry);
  entries = std::move(kept);
}

} // namespace

void Beam::explore(const std::vector<KernelId> &hottestFirst) {
  std::vector<Entries> groups;
  for (const KernelId &kernel : hottestFirst) {
    if (groups.empty() || groups.back().size() == kGroupSize)
      groups.emplace_back();
    groups.back().push_back({&races_.emplace_back(Race{kernel, mayReorder_})});
  }
  for (const Entries &roots : groups)
    exploreGroup(roots);
}

void Beam::exploreGroup(const Entries &roots) {
  Entries parents = roots;
  for (int round = 0; round <= kMostLaterRounds && !parents.empty(); ++round) {
    if (budget_.isSpent()) {
      for (const Entry &entry : parents)
        entry.race->cutOff = true;
      return;
    }
    Entries field = round == 0 ? opening(roots) : extend(parents, passes_);
    for (const Entry &entry : parents)
      if (entry.attempt)
        entry.attempt->extended = true;
    std::ranges::stable_sort(field, {},
                             [](const Entry &each) { return unlikeliness(each.attempt->variant); });
    keepForEachRace(field, kMostInRound);
    std::map<const Race *, double> before;
    for (const Entry &root : roots)
      before[root.race] = root.race->bestSpeedup();
    measure(field, Samples::Usual);
    parents = leadersOf(roots);
    std::erase_if(parents, [&](const Entry &each) {
      return round > 0 && each.race->bestSpeedup() < kLeastStep * before.at(each.race);
    });
    if (llvm::none_of(parents, [](const Entry &each) {
          return each.race->mayWin(*each.attempt) && each.attempt->measured.share >= kMinorShare;
        }))
      return;
  }
}

Beam::Entries Beam::opening(const Entries &roots) {
  Passes shaping;
  llvm::copy_if(passes_, std::back_inserter(shaping),
                [](const Pass *pass) { return pass->aim == Aim::Traffic; });
  Entries newest = extend(roots, passes_);
  Entries all = newest;
  for (const std::size_t width : kBlindWidths) {
    std::erase_if(newest, [&](const Entry &each) {
      const Variant &variant = each.attempt->variant;
      return unlikeliness(variant) > 0 || &variant.lastPass() == shaping.back();
    });
    keepForEachRace(newest, width);
    newest = extend(newest, shaping);
    llvm::append_range(all, newest);
  }
  return all;
}

Beam::Entries Beam::leadersOf(const Entries &roots) const {
  Entries allowed;
  Entries forbidden;
  for (const Entry &root : roots) {
    Race &race = *root.race;
    const double best = race.bestSpeedup();
    for (Attempt &attempt : race.attempts) {
      const double speedup = attempt.measured.speedup;
      if (race.unserved || !attempt.isTimed() || attempt.extended ||
          &attempt.variant.lastPass() == passes_.back() ||
          speedup < kLeastStep * speedupBefore(attempt) || speedup < kWithinReach * best ||
          (race.mayWin(attempt) && hasIdleStep(attempt, race)))
        continue;
      if (race.mayWin(attempt))
        allowed.push_back({&race, &attempt});
      else if (&attempt == race.bestForbidden())
        forbidden.push_back({&race, &attempt});
    }
  }
  std::ranges::stable_sort(allowed, std::greater(),
                           [](const Entry &each) { return each.attempt->measured.speedup; });
  keepForEachRace(allowed, kWidth);
  llvm::append_range(allowed, forbidden);
  return allowed;
}

Beam::Entries Beam::extend(const Entries &parents, const Passes &passes) {
  std::deque<Variant> untouched;
  Picks picks;
  for (const auto &[race, attempt] : parents)
    picks.push_back(attempt ? &attempt->variant : &untouched.emplace_back(Variant{{race->kernel}}));
  std::vector<std::vector<Variant>> children = lab_.extend(picks, passes);
  Entries added;
  for (const auto &[parent, variants] : llvm::zip(parents, children))
    for (Variant &variant : variants) {
      std::deque<Attempt> &attempts = parent.race->attempts;
      auto known = llvm::find_if(
          attempts, [&](const Attempt &each) { return each.variant.hasSameSteps(variant); });
      if (known == attempts.end())
        added.push_back(
            {parent.race, &attempts.emplace_back(Attempt{std::move(variant), parent.attempt})});
      else if (known->measured.status == Measurement::CutOff)
        added.push_back({parent.race, &*known});
    }
  return added;
}

void Beam::measure(const Entries &entries, Samples samples) {
  if (entries.empty())
    return;
  Picks picks;
  for (const Entry &entry : entries)
    picks.push_back(&entry.attempt->variant);
  const std::vector<Measurement> measurements = lab_.measure(picks, samples);
  for (const auto &[entry, measured] : llvm::zip(entries, measurements)) {
    const bool isUnserved = measured.status == Measurement::Unserved;
    // Where the fresh samples give no answer, the whole program still will.
    if (samples == Samples::Fresh && (isUnserved || measured.status == Measurement::CutOff))
      continue;
    entry.attempt->measured = measured;
    if (samples == Samples::Usual) {
      std::map<std::string, Verdict> &verdicts = entry.attempt->variant.onMadeUpInputs;
      verdicts.clear();
      for (const std::string &signature : measured.madeUpInputs)
        verdicts[signature] = measured.verdict.value_or(Verdict::Unverified);
    }
    if (measured.resources)
      entry.attempt->variant.resources = measured.resources;
    if (isUnserved && entry.race->finalists().empty())
      entry.race->unserved = measured.reason;
    entry.race->cutOff |= measured.status == Measurement::CutOff;
  }
}

void Beam::confirm() {
  Entries field;
  for (Race &race : races_) {
    const std::vector<const Attempt *> finalists = race.finalists();
    for (Attempt &attempt : race.attempts)
      if (llvm::is_contained(finalists, &attempt))
        field.push_back({&race, &attempt});
      else
        attempt.eliminated = true;
  }
  measure(field, Samples::Fresh);
}

} // namespace cuopt
