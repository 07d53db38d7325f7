#pragma once

#include "rewriter/search/Result.h"
#include "rewriter/search/Variant.h"

namespace cuopt {

/// Keeps the account of what became of each kernel, and why.
class Ledger {
public:
  std::vector<KernelResult> &kernels() { return kernels_; }

  /// Notes the proposal's own reasons.
  void declined(const Pass &pass, const Proposal &proposal);
  /// `verdict` is that of its results, if a run was to compare them.
  void lost(const Variant &variant, const std::string &reason,
            std::optional<Verdict> verdict = std::nullopt);
  void applied(const Variant &variant, const std::map<KernelId, Judgement> &judgements);
  void cutOff(const KernelId &kernel, const Pass &pass);
  /// Gives a reason for each pass that has none yet, and puts the reasons in the passes' order.
  void close(const Passes &passes);

  /// Null for a kernel outside the given files.
  KernelResult *find(const KernelId &id);

private:
  std::vector<KernelResult> kernels_;
};

} // namespace cuopt
