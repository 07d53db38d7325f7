#pragma once

#include "rewriter/search/Variant.h"
#include "rewriter/search/Workspace.h"

namespace cuopt {

/// Turns variants into source, and asks later passes what they would add to them. Variants of
/// different kernels share a version of the source, and so a parse or a compile.
class Composer {
public:
  /// One version of the source, and the indices of the variants in it.
  struct Batch {
    Overlay version;
    std::vector<std::size_t> members;
  };

  /// `options` describes the accepted source, and changes with it.
  Composer(const Workspace &accepted, const PassOptions &options)
      : accepted_(accepted), options_(options) {}

  /// The candidates of a proposal that was made for the accepted source.
  std::vector<Variant> variantsOf(const Pass &pass, const Proposal &proposal) const;
  /// For each parent, the variants that add a step by one of the passes after its last. A parent
  /// with no steps stands for the accepted source. Layout changes are left out. `reorderedToo` adds
  /// the steps that only --fp=reorder allows.
  std::vector<std::vector<Variant>> extend(const Picks &parents, const Passes &passes,
                                           bool reorderedToo) const;
  /// Few versions that hold all of the variants between them, found without a parse.
  std::vector<Batch> pack(const Picks &variants) const;
  /// The accepted source with all picks, each pass working on the output of the passes before it.
  /// Nothing if their edits collide, or if a pass no longer offers its step.
  std::optional<Overlay> compose(const Picks &picks) const { return apply(picks, Pace::OnePass); }

private:
  /// What is applied between two parses.
  enum class Pace { OnePass, OneStepOfEach };

  std::optional<Overlay> apply(const Picks &picks, Pace pace) const;
  std::optional<std::vector<Edit>> editsOn(const Overlay &version, const Variant &variant,
                                           const Step &step) const;
  std::vector<Candidate> ask(const Workspace &workspace, const std::vector<KernelId> &kernels,
                             const Step &step, bool reorderFloats) const;
  std::vector<std::vector<Variant>> extendTogether(const Picks &parents, const Passes &passes,
                                                   bool reorderedToo) const;

  const Workspace &accepted_;
  const PassOptions &options_;
};

} // namespace cuopt
