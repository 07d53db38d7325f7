#include "rewriter/search/Stage.h"

#include "rewriter/search/Choice.h"
#include "rewriter/support/Text.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/FormatVariadic.h>

namespace cuopt {
namespace {

// A later candidate is a larger or bolder patch, so it must be clearly faster to go first.
constexpr double kTie = 0.015;

bool showsDifference(const Finding &finding) {
  return llvm::any_of(finding.judgements,
                      [](const auto &entry) { return entry.second.verdict == Verdict::Different; });
}

} // namespace

Stage::Stage(const Pass &pass, const Workspace &workspace, const Meter &meter, const Judge &judge,
             std::optional<Device> device)
    : pass_(pass), workspace_(workspace), meter_(meter), judge_(judge), device_(device) {}

std::vector<Stage::Outcome> Stage::choose(const std::vector<const Proposal *> &proposals) {
  std::vector<Field> fields = screen(proposals);
  std::vector<Outcome> outcomes(proposals.size());
  for (const auto &[field, outcome] : llvm::zip(fields, outcomes)) {
    rank(field);
    const auto different =
        llvm::find_if(field, [](const Contender &each) { return showsDifference(each.finding); });
    const Contender &telling = different == field.end() ? field.front() : *different;
    outcome.finding = telling.finding;
    if (outcome.finding.rejection)
      outcome.finding.rejection =
          telling.pick.candidate->summary + ": " + *outcome.finding.rejection;
    std::erase_if(field, [](const Contender &each) { return each.finding.rejection.has_value(); });
  }
  confirm(fields, outcomes);
  return outcomes;
}

std::vector<Stage::Field> Stage::screen(const std::vector<const Proposal *> &proposals) const {
  std::vector<std::vector<Pick>> rounds;
  for (const Proposal *proposal : proposals) {
    rounds.resize(std::max(rounds.size(), proposal->candidates.size()));
    for (const auto &[round, candidate] : llvm::zip(rounds, proposal->candidates))
      round.push_back({proposal, &candidate});
  }
  progress(llvm::formatv("{0}: building {1}", pass_.name, counted(rounds.size(), "variant")).str());
  std::vector<Overlay> versions;
  for (const std::vector<Pick> &round : rounds)
    if (const auto version = judge_.versionWith(round))
      versions.push_back(*version);
  meter_.precompile(versions, false);

  const bool timed = device_ == Device::Gpu;
  std::vector<Field> fields(proposals.size());
  for (const auto &[number, round] : llvm::enumerate(rounds)) {
    if (timed)
      progress(
          llvm::formatv("{0}: timing variant {1} of {2}", pass_.name, number + 1, rounds.size())
              .str());
    Trial trial = judge_.test(round, {.runs = timed ? 1 : 0});
    for (const auto &[pick, finding] : llvm::zip(round, trial.findings)) {
      if (!finding.rejection)
        finding.rejection = whyNoGain(pick, finding, false);
      fields[llvm::find(proposals, pick.proposal) - proposals.begin()].push_back({pick, finding});
    }
  }
  return fields;
}

std::optional<Footprint> Stage::footprint(const Pick &pick, const Overlay &version) const {
  return meter_.footprint(workspace_.kernel(pick.proposal->kernels.front()), version);
}

std::optional<std::string> Stage::whyNoGain(const Pick &pick, const Finding &finding,
                                            bool confirming) const {
  if (device_ == Device::Gpu)
    return whyNotFaster(finding.before.time, finding.after.time);
  if (pass_.aim == Aim::Traffic)
    return device_ && confirming ? whyNoLessTraffic(finding.before.counts, finding.after.counts)
                                 : std::nullopt;
  const auto before = footprint(pick, workspace_.changes());
  const auto after = footprint(pick, finding.version);
  if (!before || !after)
    return "ptxas does not report the kernel";
  // With verification off every legal change is wanted, unless it is a bet on a resource.
  if (!device_ && pick.candidate->onlyInforms && !isLeaner(*before, *after))
    return std::nullopt;
  return whyNoLeaner(*before, *after);
}

void Stage::rank(Field &field) const {
  const auto beats = [&](const Contender &first, const Contender &second) {
    if (device_ == Device::Gpu) {
      const double time = first.finding.after.time.median();
      const double other = second.finding.after.time.median();
      if (first.finding.rejection.has_value() == second.finding.rejection.has_value())
        return time > 0 && (other == 0 || time * (1 + kTie) < other);
    }
    if (first.finding.rejection || second.finding.rejection)
      return !first.finding.rejection;
    return pass_.aim == Aim::Resources && isLeaner(*footprint(first.pick, first.finding.version),
                                                   *footprint(second.pick, second.finding.version));
  };
  // Ties make `beats` no strict order, so each place is given by hand, keeping the rest in order.
  for (auto place = field.begin(); place != field.end(); ++place) {
    auto best = place;
    for (auto other = place + 1; other != field.end(); ++other)
      if (beats(*other, *best))
        best = other;
    std::rotate(place, best, best + 1);
  }
}

void Stage::confirm(std::vector<Field> &fields, std::vector<Outcome> &outcomes) {
  while (true) {
    std::vector<std::size_t> running;
    std::vector<Pick> picks;
    for (const auto &[index, field] : llvm::enumerate(fields))
      if (!field.empty()) {
        running.push_back(index);
        picks.push_back(field.front().pick);
      }
    if (picks.empty())
      return;
    progress(
        llvm::formatv("{0}: confirming {1}", pass_.name, counted(picks.size(), "change")).str());
    Trial trial =
        judge_.test(picks, {device_ ? confirmingRuns(*device_) : 0, true, device_ == Device::Gpu});
    for (const auto &[pick, finding] : llvm::zip(picks, trial.findings))
      if (!finding.rejection)
        finding.rejection = whyNoGain(pick, finding, true);
    const auto passes = [](const Finding &finding) { return !finding.rejection; };
    if (!trial.together && llvm::all_of(trial.findings, passes))
      trial.findings.back().rejection = "it fails together with the changes to other kernels";
    const bool done = llvm::all_of(trial.findings, passes);
    for (const auto &[index, pick, finding] : llvm::zip(running, picks, trial.findings)) {
      outcomes[index] = {done ? pick.candidate : nullptr, finding};
      if (!finding.rejection)
        continue;
      outcomes[index].finding.rejection = pick.candidate->summary + ": " + *finding.rejection;
      fields[index].erase(fields[index].begin());
    }
    if (done) {
      workloads_ = std::move(trial.workloads);
      return;
    }
  }
}

} // namespace cuopt
