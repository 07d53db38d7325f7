#include "rewriter/search/ReplaySearch.h"

#include "rewriter/search/Beam.h"
#include "rewriter/search/ReplayLab.h"
#include "rewriter/support/Text.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/FormatVariadic.h>

namespace cuopt {
namespace {

constexpr double kMaterialGain = 1.05;

class ReplaySearch {
public:
  ReplaySearch(Session &session, const Passes &passes) : session_(session), passes_(passes) {}

  std::set<KernelId> run() {
    std::vector<KernelId> kernels = kernelsWithCandidates();
    if (!kernels.empty())
      search(kernels);
    return unserved_;
  }

private:
  /// A cubin of relocatable code is not complete.
  bool isRelocatable(const KernelId &id) const {
    return llvm::any_of(session_.workspace.kernel(id).instances, [&](const InstanceInfo &instance) {
      return session_.project.commands[session_.workspace.commandOf(instance.unit)].relocatable;
    });
  }

  std::vector<KernelId> kernelsWithCandidates() {
    std::set<KernelId> found;
    for (const Pass *pass : passes_)
      for (const Proposal &proposal : session_.propose(*pass, session_.kernels())) {
        session_.ledger.declined(*pass, proposal);
        if (proposal.candidates.empty())
          continue;
        session_.baseline();
        found.insert(proposal.kernels.front());
        offering_[proposal.kernels.front()].insert(pass);
      }
    std::set<KernelId> rest;
    std::ranges::set_difference(session_.kernels(), found, std::inserter(rest, rest.end()));
    for (const Pass *pass : passes_)
      if (!rest.empty() && !session_.options.reorderFloats)
        for (const Proposal &proposal : session_.propose(*pass, rest, true))
          if (!proposal.candidates.empty())
            found.insert(proposal.kernels.front());
    std::vector<KernelId> kernels;
    for (const KernelId &id : found)
      if (isRelocatable(id))
        handOver(id, "its code is relocatable");
      else
        kernels.push_back(id);
    return kernels;
  }

  void handOver(const KernelId &id, const std::string &why) {
    unserved_.insert(id);
    KernelResult &kernel = *session_.ledger.find(id);
    kernel.notReplayed = why;
    std::erase_if(kernel.declines, [&](const Decline &decline) {
      return llvm::any_of(passes_, [&](const Pass *pass) { return pass->name == decline.pass; });
    });
  }

  void search(std::vector<KernelId> &kernels) {
    Baseline &baseline = *session_.baseline();
    const Judge judge = session_.judge();
    // A single group needs no order, so its first round can be built while the original runs.
    if (kernels.size() > Beam::kGroupSize) {
      std::map<KernelId, double> shares;
      for (const KernelId &id : kernels) {
        shares[id] = session_.meter.shareOf(session_.workspace.kernel(id), baseline.accepted());
        if (shares[id] == 0)
          handOver(id, "no launch of it can be sampled");
      }
      std::erase_if(kernels, [&](const KernelId &id) { return unserved_.contains(id); });
      std::ranges::stable_sort(kernels, std::greater(),
                               [&](const KernelId &id) { return shares.at(id); });
    }
    ReplayLab lab(session_.workspace, session_.composer, session_.meter, session_.builder, baseline,
                  session_.scratch, session_.budget);
    Beam beam(lab, session_.budget, passes_, session_.options.reorderFloats);
    beam.explore(kernels);

    // The fresh samples seldom change the order, so the leaders' program is built meanwhile.
    std::deque<Variant> leaders;
    for (const Race &race : beam.races())
      if (const auto finalists = race.finalists(); !finalists.empty())
        leaders.push_back(finalists.front()->variant);
    std::future<void> prepared = std::async(std::launch::async, [&] {
      Picks picks;
      llvm::append_range(picks, llvm::make_pointer_range(leaders));
      if (!picks.empty())
        judge.prepare({picks}, Judge::Effort::Confirm);
    });
    beam.confirm();

    const Stage::Outcome outcome = Stage(session_.workspace, session_.meter, judge, Device::Gpu)
                                       .confirm(fieldsOf(beam, judge));
    prepared.get();
    for (const Race &race : beam.races())
      if (race.unserved)
        handOver(race.kernel, *race.unserved);
      else
        account(race, outcome);
    session_.accept(outcome);
  }

  std::vector<Stage::Field> fieldsOf(const Beam &beam, const Judge &judge) const {
    std::vector<Stage::Field> fields;
    for (const Race &race : beam.races()) {
      Stage::Field field;
      for (const Attempt *finalist : race.finalists()) {
        field.push_back({.variant = &finalist->variant, .speedup = finalist->measured.speedup});
        if (const auto reason = judge.whyUnverifiable({race.kernel}))
          field.back().finding = {"unverified: " + *reason, {{race.kernel, {Verdict::Unverified}}}};
      }
      fields.push_back(field);
    }
    return fields;
  }

  void account(const Race &race, const Stage::Outcome &outcome) {
    // The whole program has the last word on a variant that got that far.
    std::map<const Variant *, const Finding *> overruled;
    for (const Stage::Field &losers : outcome.losers)
      for (const Stage::Contender &loser : losers)
        overruled[loser.variant] = &loser.finding;
    double achieved = 1;
    for (const Attempt &attempt : race.attempts)
      if (std::ranges::count(outcome.winners, &attempt.variant, &Stage::Contender::variant))
        achieved = attempt.measured.speedup;

    const auto tellingness = [&](const Attempt &attempt) {
      const auto verdict = overruled.contains(&attempt.variant)
                               ? overruled.at(&attempt.variant)->verdict()
                               : attempt.measured.verdict;
      return std::tuple(verdict == Verdict::Different, overruled.contains(&attempt.variant),
                        attempt.measured.speedup);
    };
    KernelResult &kernel = *session_.ledger.find(race.kernel);
    std::map<const Pass *, const Attempt *> telling;
    for (const Attempt &attempt : race.attempts) {
      if (attempt.measured.status == Measurement::CutOff)
        continue;
      kernel.trials.push_back(trialOf(attempt));
      if (attempt.reorders() && !race.mayReorder)
        continue;
      const Attempt *&best = telling[&attempt.variant.lastPass()];
      if (!best || tellingness(attempt) > tellingness(*best))
        best = &attempt;
    }
    for (const auto &[pass, attempt] : telling)
      if (const auto found = overruled.find(&attempt->variant); found != overruled.end())
        session_.ledger.lost(attempt->variant, *found->second->rejection, found->second->verdict());
      else
        session_.ledger.lost(attempt->variant, whyItLost(attempt->measured, achieved),
                             attempt->measured.verdict);
    kernel.cutOff |= race.cutOff;
    for (const Pass *pass : offering_[race.kernel])
      if (!telling.contains(pass))
        session_.ledger.cutOff(race.kernel, *pass);

    if (const Attempt *forbidden = race.bestForbidden();
        forbidden &&
        forbidden->measured.speedup >= kMaterialGain * std::max(achieved, race.bestSpeedup()))
      kernel.reorderGain = {forbidden->measured.speedup / achieved, trialOf(*forbidden).changes};
  }

  static TriedVariant trialOf(const Attempt &attempt) {
    TriedVariant tried{.reorders = attempt.reorders()};
    for (const Step &step : attempt.variant.steps)
      tried.changes.push_back({std::string(step.pass->name), step.candidate.summary});
    if (attempt.isTimed())
      tried.speedup = attempt.measured.speedup;
    else
      tried.rejection = attempt.measured.reason;
    return tried;
  }

  static std::string whyItLost(const Measurement &measured, double achieved) {
    if (measured.status != Measurement::Timed)
      return measured.reason;
    if (achieved > 1)
      return llvm::formatv("measured {0:f2}x, against {1:f2}x for the patch", measured.speedup,
                           achieved);
    return whyNotWorthwhile(measured).value_or(llvm::formatv(
        "measured {0:f2}x, but faster variants were not confirmed", measured.speedup));
  }

  Session &session_;
  const Passes &passes_;
  /// The passes that have a candidate for each kernel as it stands.
  std::map<KernelId, std::set<const Pass *>> offering_;
  std::set<KernelId> unserved_;
};

} // namespace

std::set<KernelId> searchByReplay(Session &session, const Passes &passes) {
  return ReplaySearch(session, passes).run();
}

} // namespace cuopt
