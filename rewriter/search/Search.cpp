#include "rewriter/search/Search.h"

#include "rewriter/search/Stage.h"
#include "rewriter/support/Errors.h"
#include "rewriter/support/Text.h"

#include <llvm/ADT/STLExtras.h>

namespace cuopt {
namespace {

struct Target {
  int arch = 0;
  std::optional<Device> device;
  std::string gpuName;
};

std::set<int> ownArchitectures(const Project &project) {
  std::set<int> all;
  for (const std::size_t index : project.related)
    if (const CompileCommand &command = project.commands[index]; command.isCuda) {
      all.insert(command.architectures.begin(), command.architectures.end());
      if (command.archFlags.empty())
        all.insert(project.toolkit.defaultArch);
    }
  return all;
}

Target chooseTarget(const Project &project, const Options &options) {
  const std::optional<Gpu> gpu = findGpu();
  if (options.verify == VerifyMode::Gpu && !gpu)
    throw UserError("--verify=gpu needs an NVIDIA GPU and its driver, and none was found; check "
                    "nvidia-smi, or use --verify=cpu");
  const std::set<int> own = ownArchitectures(project);
  Target target{options.arch.value_or(gpu           ? gpu->arch
                                      : own.empty() ? project.toolkit.defaultArch
                                                    : *own.rbegin())};
  if (!llvm::is_contained(project.toolkit.architectures, target.arch))
    throw UserError("this nvcc cannot build for sm_" + std::to_string(target.arch) +
                    "; choose one of those that nvcc --list-gpu-code prints with --arch");
  const bool runsOnGpu = gpu && target.arch <= gpu->arch;
  if (options.verify == VerifyMode::Gpu && !runsOnGpu)
    throw UserError("the " + gpu->name + " cannot run code for sm_" + std::to_string(target.arch) +
                    "; leave --arch out, or use --verify=cpu");
  if (options.verify == VerifyMode::Off)
    return target;
  target.device = runsOnGpu && options.verify != VerifyMode::Cpu ? Device::Gpu : Device::Cpu;
  target.gpuName = target.device == Device::Gpu ? gpu->name : "";
  return target;
}

void requireCompiles(const Project &project, Builder &builder, std::size_t command) {
  if (const auto &error = builder.compile(command, {}).error)
    throw UserError(displayPath(project.commands[command].source) +
                    " does not compile; fix it, or give the flags it needs with -p or after --\n" +
                    *error);
}

class Search {
public:
  Search(const Project &project, const Options &options)
      : project_(project), options_(options), target_(chooseTarget(project, options)),
        workspace_(project, target_.arch,
                   [&](std::size_t command) {
                     Builder builder(project, scratch_, target_.arch, project.reach);
                     requireCompiles(project, builder, command);
                   }),
        builder_(project, scratch_, target_.arch, workspace_.filesByCommand()),
        meter_(project, workspace_, builder_, target_.arch) {}

  Result run() {
    compileOriginal();
    for (const Pass &pass : allPasses())
      if (options_.passes.contains(std::string(pass.name)))
        runPass(pass);
    return summarize();
  }

private:
  void compileOriginal() {
    if (llvm::any_of(project_.related,
                     [&](std::size_t index) { return project_.commands[index].debugsDevice(); }))
      warn("the build uses -G, so its registers and times say little; use a release build");
    progress("Building the original");
    meter_.precompile({{}}, false);
    for (const std::size_t command : project_.related)
      if (project_.readsGivenFile(command))
        requireCompiles(project_, builder_, command);
    for (const KernelInfo &kernel : workspace_.kernels()) {
      if (!workspace_.isRequested(kernel))
        continue;
      KernelResult &result = results_.emplace_back(KernelResult{kernel.id, kernel.line});
      if (const auto footprint = meter_.footprint(kernel, {}))
        result.footprint = {*footprint, *footprint};
      originalSelectors_[kernel.id] = meter_.only(kernel);
    }
  }

  /// Only once there is something to verify, since it runs the user's program.
  void runOriginal() {
    if (!target_.device || runner_)
      return;
    Words symbols;
    llvm::append_range(symbols, llvm::make_first_range(describeVariables(workspace_.program())));
    runner_.emplace(project_, options_, scratch_, builder_, *target_.device, symbols);
    std::vector<Job> jobs;
    for (const Executable &executable : project_.executables)
      for (const Words &arguments : options_.workloads)
        jobs.push_back({&executable, &arguments});
    progress("Running the original on " +
             (target_.device == Device::Gpu ? target_.gpuName : "the CPU executor"));
    accepted_ = original_ =
        runner_->run(jobs, {Overlay()}, Stage::confirmingRuns(*target_.device)).front();
  }

  KernelResult &resultOf(const KernelId &id) {
    return *std::ranges::find(results_, id, &KernelResult::id);
  }

  PassOptions passOptions() const {
    PassOptions options{.reorderFloats = options_.reorderFloats,
                        .maxThreadsPerMultiprocessor = limitsOf(target_.arch).threads,
                        .maxBlocksPerMultiprocessor = limitsOf(target_.arch).blocks};
    for (const int arch : ownArchitectures(project_)) {
      options.maxThreadsPerMultiprocessor =
          std::min(options.maxThreadsPerMultiprocessor, limitsOf(arch).threads);
      options.maxBlocksPerMultiprocessor =
          std::min(options.maxBlocksPerMultiprocessor, limitsOf(arch).blocks);
    }
    for (const KernelResult &result : results_) {
      options.kernels.insert(result.id);
      if (!result.footprint)
        continue;
      options.registers[result.id] = result.footprint->after.resources.registers;
      options.staticShared[result.id] = result.footprint->after.resources.shared;
    }
    return options;
  }

  void decline(const Pass &pass, const Proposal &proposal, const std::string &reason,
               Decline::Kind kind = Decline::Reason) {
    for (const KernelId &id : proposal.kernels)
      if (std::ranges::count(results_, id, &KernelResult::id))
        resultOf(id).declines.push_back({std::string(pass.name), reason, kind});
  }

  void runPass(const Pass &pass) {
    const std::vector<Proposal> proposals = pass.propose(workspace_.program(), passOptions());
    if (llvm::any_of(proposals, [](const Proposal &each) { return !each.candidates.empty(); }))
      runOriginal();
    const Judge judge(workspace_, meter_, runner_ ? &*runner_ : nullptr, accepted_);
    std::vector<const Proposal *> open;
    for (const Proposal &proposal : proposals) {
      for (const std::string &reason : proposal.declines)
        decline(pass, proposal, reason);
      if (proposal.candidates.empty())
        continue;
      if (const auto reason = runner_ ? judge.whyUnverifiable(proposal) : std::nullopt)
        decline(pass, proposal, proposal.candidates[0].summary + ": unverified: " + *reason,
                Decline::Unverified);
      else
        open.push_back(&proposal);
    }
    if (!open.empty())
      chooseAmong(pass, open, judge);
    for (KernelResult &result : results_)
      if (!std::ranges::count(result.changes, pass.name, &Change::pass) &&
          !std::ranges::count(result.declines, pass.name, &Decline::pass))
        result.declines.push_back(
            {std::string(pass.name), std::string(pass.nothingFound), Decline::NothingFound});
  }

  void chooseAmong(const Pass &pass, const std::vector<const Proposal *> &proposals,
                   const Judge &judge) {
    Stage stage(pass, workspace_, meter_, judge, target_.device);
    const std::vector<Stage::Outcome> outcomes = stage.choose(proposals);
    const auto winner =
        llvm::find_if(outcomes, [](const Stage::Outcome &each) { return each.chosen; });
    const auto error =
        winner == outcomes.end() ? std::nullopt : workspace_.accept(winner->finding.version);
    for (const auto &[proposal, outcome] : llvm::zip(proposals, outcomes)) {
      const bool applied = outcome.chosen && !error;
      if (!applied)
        decline(pass, *proposal,
                outcome.chosen ? "the rewritten source cannot be analysed: " + *error
                               : *outcome.finding.rejection,
                llvm::any_of(
                    outcome.finding.judgements,
                    [](const auto &entry) { return entry.second.verdict == Verdict::Unverified; })
                    ? Decline::Unverified
                    : Decline::Reason);
      for (const KernelId &id : proposal->kernels)
        record(resultOf(id), pass, outcome, applied);
    }
    if (winner == outcomes.end() || error)
      return;
    // Programs that hold no changed kernel were not run again, and keep their runs.
    std::vector<Workload> fresh = stage.takeWorkloads();
    std::erase_if(accepted_, [&](const Workload &old) {
      return std::ranges::count(fresh, old.job, &Workload::job) > 0;
    });
    llvm::append_range(accepted_, fresh);
    for (KernelResult &result : results_)
      if (const auto now = meter_.footprint(workspace_.kernel(result.id), workspace_.changes());
          now && result.footprint)
        result.footprint->after = *now;
  }

  static void record(KernelResult &result, const Pass &pass, const Stage::Outcome &outcome,
                     bool applied) {
    const auto found = outcome.finding.judgements.find(result.id);
    const Judgement judgement =
        found == outcome.finding.judgements.end() ? Judgement{Verdict::Unverified} : found->second;
    if (applied && !result.changes.empty())
      result.judgement.merge(judgement);
    else if (applied || (result.changes.empty() && judgement.verdict == Verdict::Different))
      result.judgement = judgement;
    if (applied)
      result.changes.push_back(
          {std::string(pass.name), outcome.chosen->summary, outcome.chosen->preconditions});
  }

  std::optional<BeforeAndAfter<Spending>> spending(const Meter::Selector &before,
                                                   const Meter::Selector &after) const {
    BeforeAndAfter<Spending> both{Meter::spending(original_, before),
                                  Meter::spending(accepted_, after)};
    return both.before.counts.launches && both.after.counts.launches ? std::optional(both)
                                                                     : std::nullopt;
  }

  Result summarize() {
    for (KernelResult &kernel : results_) {
      const KernelInfo &info = workspace_.kernel(kernel.id);
      kernel.spending = spending(originalSelectors_.at(kernel.id), meter_.only(info));
      for (const std::string &signature : meter_.signatures(info))
        if (runner_ && !kernel.changes.empty() &&
            !Meter::spending(accepted_, [&](const Executable &, const std::string &ran) {
               return ran == signature;
             }).counts.launches)
          kernel.instancesNotRun.push_back(nameIn(signature));
    }
    const auto all = [](const Executable &, const std::string &) { return true; };
    Result result{target_.arch, target_.device, target_.gpuName, results_, spending(all, all)};
    for (const Workload &workload : original_)
      result.runs.push_back(
          {workload.job.executable->name, *workload.job.arguments,
           workload.runs.empty() ? std::nullopt : std::optional(workload.runs[0].status),
           workload.problem()});
    if (!result.spending)
      result.device.reset();
    for (const auto &[file, text] : workspace_.changes())
      result.files[file] = {workspace_.originals().at(file), text};
    return result;
  }

  const Project &project_;
  const Options &options_;
  Target target_;
  Scratch scratch_;
  Workspace workspace_;
  Builder builder_;
  Meter meter_;
  std::optional<Runner> runner_;
  std::vector<Workload> original_;
  std::vector<Workload> accepted_;
  std::vector<KernelResult> results_;
  std::map<KernelId, Meter::Selector> originalSelectors_;
};

} // namespace

Verdict Result::verdict() const {
  std::optional<Verdict> worst;
  for (const KernelResult &kernel : kernels)
    if (!kernel.changes.empty())
      worst = std::max(worst.value_or(Verdict::Identical), kernel.judgement.verdict);
  return worst.value_or(Verdict::Unverified);
}

std::size_t Result::unverifiedChanges() const {
  std::size_t count = 0;
  for (const KernelResult &kernel : kernels)
    count += std::ranges::count(kernel.declines, Decline::Unverified, &Decline::kind);
  return count;
}

Result rewriteProject(const Project &project, const Options &options) {
  return Search(project, options).run();
}

} // namespace cuopt
