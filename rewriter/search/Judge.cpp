#include "rewriter/search/Judge.h"

#include "rewriter/support/Text.h"

#include <llvm/ADT/STLExtras.h>

namespace cuopt {
namespace {

constexpr const char *kNeverRan =
    "the kernel did not run; choose a workload that reaches it with --run-args";

} // namespace

Judge::Judge(const Workspace &workspace, const Meter &meter, Runner *runner,
             const std::vector<Workload> &accepted)
    : workspace_(workspace), meter_(meter), runner_(runner), accepted_(accepted) {}

std::optional<Overlay> Judge::versionWith(const std::vector<Pick> &picks) const {
  std::vector<Edit> edits;
  for (const Pick &pick : picks)
    llvm::append_range(edits, pick.candidate->edits);
  return workspace_.with(edits);
}

bool Judge::holds(const Executable &executable, const std::vector<Pick> &picks) const {
  return llvm::any_of(picks, [&](const Pick &pick) {
    return llvm::any_of(pick.proposal->kernels, [&](const KernelId &id) {
      return !meter_.signatures(workspace_.kernel(id), executable).empty();
    });
  });
}

std::optional<std::string> Judge::whyUnverifiable(const Proposal &proposal) const {
  for (const KernelId &id : proposal.kernels) {
    std::string reason =
        "no program holds the kernel; give a source with main() that uses it, or use --verify=off";
    bool ran = false;
    for (const Workload &workload : accepted_) {
      const std::set<std::string> own =
          meter_.signatures(workspace_.kernel(id), *workload.job.executable);
      if (own.empty())
        continue;
      for (const KernelInfo &other : workspace_.kernels())
        if (other.id != id && other.id.name == id.name &&
            llvm::any_of(meter_.signatures(other, *workload.job.executable),
                         [&](const std::string &signature) { return own.contains(signature); }))
          return "another file of the program has a kernel with the same signature";
      const auto unusable = workload.problem();
      reason = unusable.value_or(kNeverRan);
      ran |= !unusable && llvm::any_of(own, [&](const std::string &signature) {
        return workload.runs[0].costs.contains(signature) ||
               workload.runs[0].failures.contains(signature);
      });
    }
    if (!ran)
      return reason;
  }
  return std::nullopt;
}

Trial Judge::test(const std::vector<Pick> &picks, Effort effort) const {
  const std::optional<Overlay> version = versionWith(picks);
  if (!version)
    return testApart(picks, effort, {"its edits overlap"});
  if (const auto error = meter_.compileError(*version, effort.forOwnerToo))
    return testApart(picks, effort,
                     {"the rewritten source does not compile: " + firstError(*error)});
  Trial trial;
  for (const Pick &pick : picks) {
    Finding &finding = trial.findings.emplace_back(Finding{.version = *version});
    for (const KernelId &id : pick.proposal->kernels)
      if (const auto reason =
              meter_.regression(workspace_.kernel(id), *version, effort.forOwnerToo))
        finding.rejection = reason;
  }
  const auto isRejected = [](const Finding &finding) { return finding.rejection.has_value(); };
  if (!runner_ || effort.runs == 0 || llvm::all_of(trial.findings, isRejected))
    return trial;

  std::vector<Job> jobs;
  for (const Workload &workload : accepted_)
    if (holds(*workload.job.executable, picks) && !workload.problem())
      jobs.push_back(workload.job);
  std::vector<Overlay> versions{*version};
  if (effort.timeAcceptedToo)
    versions.push_back(workspace_.changes());
  const std::vector<std::vector<Workload>> results = runner_->run(jobs, versions, effort.runs);
  trial.workloads = results.front();
  if (const auto failure = compare(picks, trial)) {
    Finding finding{std::string(nameOf(failure->verdict)) + ": " + failure->reason};
    for (const KernelId &id : picks[0].proposal->kernels)
      finding.judgements[id] = *failure;
    return testApart(picks, effort, finding);
  }
  for (const auto &[pick, finding] : llvm::zip(picks, trial.findings))
    measure(pick, effort.timeAcceptedToo ? results.back() : accepted_, trial.workloads, finding);
  return trial;
}

Trial Judge::testApart(const std::vector<Pick> &picks, Effort effort,
                       const Finding &failure) const {
  if (picks.size() == 1)
    return {{failure}};
  const auto middle = picks.begin() + std::ssize(picks) / 2;
  Trial trial{test({picks.begin(), middle}, effort).findings, false};
  llvm::append_range(trial.findings, test({middle, picks.end()}, effort).findings);
  return trial;
}

Expectations Judge::expectationsFor(const std::vector<Pick> &picks,
                                    const Executable &executable) const {
  Expectations expectations{.variables = describeVariables(workspace_.program())};
  for (const KernelInfo &kernel : workspace_.kernels())
    for (const InstanceInfo &instance : kernel.instances)
      for (const std::string &signature :
           meter_.signatures({kernel.id, kernel.line, {instance}}, executable))
        expectations.parameters[signature] = instance.parameters;
  for (const Pick &pick : picks)
    for (const KernelId &id : pick.proposal->kernels)
      for (const std::string &signature : meter_.signatures(workspace_.kernel(id), executable)) {
        if (pick.candidate->floatOrder != FloatOrder::Kept)
          expectations.reordered.insert(signature);
        if (pick.candidate->changesLayout)
          expectations.relaid.insert(signature);
      }
  return expectations;
}

std::optional<Judgement> Judge::compare(const std::vector<Pick> &picks, Trial &trial) const {
  for (const Workload &after : trial.workloads) {
    if (after.buildError)
      return Judgement{Verdict::Unverified, *after.problem()};
    const Executable &executable = *after.job.executable;
    const Expectations expectations = expectationsFor(picks, executable);
    const Workload &before = *std::ranges::find(accepted_, after.job, &Workload::job);
    for (const Trace &run : after.runs) {
      const Comparison comparison(before.runs, run, expectations);
      if (comparison.overall().verdict != Verdict::Identical)
        return comparison.overall();
      for (const auto &[pick, finding] : llvm::zip(picks, trial.findings))
        for (const KernelId &id : pick.proposal->kernels)
          for (const std::string &signature : meter_.signatures(workspace_.kernel(id), executable))
            if (const auto judgement = comparison.ofKernel(signature))
              finding.judgements[id].merge(*judgement);
    }
  }
  return std::nullopt;
}

void Judge::measure(const Pick &pick, const std::vector<Workload> &before,
                    const std::vector<Workload> &after, Finding &finding) const {
  std::vector<Meter::Selector> selectors;
  for (const KernelId &id : pick.proposal->kernels) {
    selectors.push_back(meter_.only(workspace_.kernel(id)));
    const Judgement &judgement =
        finding.judgements.try_emplace(id, Judgement{Verdict::Unverified, kNeverRan}).first->second;
    if (judgement.verdict >= Verdict::Unverified && !finding.rejection)
      finding.rejection = "unverified: " + judgement.reason;
  }
  const auto isOurs = [&](const Executable &executable, const std::string &signature) {
    return llvm::any_of(selectors,
                        [&](const auto &selects) { return selects(executable, signature); });
  };
  const auto isConversion = [&](const Executable &executable, const std::string &signature) {
    return pick.candidate->changesLayout && holds(executable, {pick}) &&
           llvm::none_of(workspace_.kernels(),
                         [&](const KernelInfo &kernel) {
                           return meter_.only(kernel)(executable, signature);
                         }) &&
           llvm::none_of(before, [&](const Workload &workload) {
             return workload.job.executable == &executable && !workload.problem() &&
                    workload.runs[0].costs.contains(signature);
           });
  };
  finding.before = Meter::spending(before, isOurs);
  finding.after =
      Meter::spending(after, [&](const Executable &executable, const std::string &signature) {
        return isOurs(executable, signature) || isConversion(executable, signature);
      });
}

} // namespace cuopt
