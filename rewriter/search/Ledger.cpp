#include "rewriter/search/Ledger.h"

#include <llvm/ADT/STLExtras.h>

namespace cuopt {

KernelResult *Ledger::find(const KernelId &id) {
  const auto found = std::ranges::find(kernels_, id, &KernelResult::id);
  return found == kernels_.end() ? nullptr : &*found;
}

void Ledger::declined(const Pass &pass, const Proposal &proposal) {
  for (const KernelId &id : proposal.kernels)
    if (KernelResult *kernel = find(id))
      for (const std::string &reason : proposal.declines)
        kernel->declines.push_back({std::string(pass.name), reason});
}

void Ledger::lost(const Variant &variant, const std::string &reason,
                  std::optional<Verdict> verdict) {
  for (const KernelId &id : variant.kernels) {
    KernelResult &kernel = *find(id);
    kernel.declines.push_back(
        {std::string(variant.lastPass().name), variant.summary() + ": " + reason,
         verdict == Verdict::Unverified ? Decline::Unverified : Decline::Lost});
    if (verdict == Verdict::Different && kernel.changes.empty())
      kernel.judgement = {Verdict::Different, reason};
  }
}

void Ledger::applied(const Variant &variant, const std::map<KernelId, Judgement> &judgements) {
  for (const KernelId &id : variant.kernels) {
    KernelResult &kernel = *find(id);
    const Judgement judgement =
        judgements.contains(id) ? judgements.at(id) : Judgement{Verdict::Unverified};
    if (kernel.changes.empty())
      kernel.judgement = judgement;
    kernel.judgement.merge(judgement);
    kernel.madeUpInputs |= !variant.onMadeUpInputs.empty();
    for (const auto &[index, step] : llvm::enumerate(variant.steps)) {
      // What a pass said of the kernel before an earlier step opened the way no longer holds.
      std::erase_if(kernel.declines, [&](const Decline &decline) {
        return decline.pass == step.pass->name && (index > 0 || decline.kind != Decline::Reason);
      });
      kernel.changes.push_back(
          {std::string(step.pass->name), step.candidate.summary, step.candidate.preconditions});
    }
  }
}

void Ledger::cutOff(const KernelId &id, const Pass &pass) {
  KernelResult &kernel = *find(id);
  kernel.cutOff = true;
  kernel.declines.push_back(
      {std::string(pass.name), "not tried within the budget; raise --budget", Decline::Lost});
}

void Ledger::close(const Passes &passes) {
  for (KernelResult &kernel : kernels_) {
    std::vector<Decline> ordered;
    for (const Pass *pass : passes) {
      const std::size_t before = ordered.size();
      llvm::copy_if(kernel.declines, std::back_inserter(ordered),
                    [&](const Decline &each) { return each.pass == pass->name; });
      if (ordered.size() == before &&
          !std::ranges::count(kernel.changes, pass->name, &Change::pass))
        ordered.push_back(
            {std::string(pass->name), std::string(pass->nothingFound), Decline::NothingFound});
    }
    kernel.declines = std::move(ordered);
  }
}

} // namespace cuopt
