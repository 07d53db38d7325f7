#pragma once

#include "rewriter/replay/Replay.h"
#include "rewriter/search/Baseline.h"
#include "rewriter/search/Budget.h"
#include "rewriter/search/Composer.h"
#include "rewriter/search/Lab.h"
#include "rewriter/search/Meter.h"

namespace cuopt {

/// Measures variants by compiling their device code and replaying launches of the accepted source.
class ReplayLab : public Lab {
public:
  ReplayLab(const Workspace &workspace, const Composer &composer, const Meter &meter,
            Builder &builder, Baseline &baseline, const Scratch &scratch, const Budget &budget)
      : workspace_(workspace), composer_(composer), meter_(meter), builder_(builder),
        baseline_(baseline), scratch_(scratch), budget_(budget) {}

  std::vector<std::vector<Variant>> extend(const Picks &parents, const Passes &passes) override {
    return composer_.extend(parents, passes, true);
  }
  std::vector<Measurement> measure(const Picks &variants, Samples samples) override;

private:
  /// A launch to replay.
  struct Site {
    Job job;
    const InstanceInfo *instance = nullptr;
    std::string signature;
    /// Without contenders.
    trace::Sample sample;
    /// The time of the launch, and of all that it stands for.
    double nanoseconds = 0;
    double weight = 0;
  };

  /// One kernel's part in a round.
  struct Heat {
    const KernelInfo *kernel = nullptr;
    std::vector<Site> sites;
    /// Indices of the round's variants.
    std::vector<std::size_t> entrants;
    /// The id of the unchanged kernel, built and loaded like a variant. If that does not match the
    /// program's own, the kernel depends on something that a replay does not carry over.
    std::size_t control = 0;
  };

  void build(const Picks &variants);
  std::set<std::size_t> commandsOf(const Variant &variant) const;
  std::vector<Site> sitesOf(const KernelInfo &kernel, Samples samples);
  std::optional<trace::Contender> contender(const Site &site, const Overlay &version,
                                            const Variant &variant, std::size_t id);
  std::optional<std::string> whyNotToRun(const Heat &heat, const Variant &variant);
  void screen(Heat &heat, const Picks &variants, Samples samples,
              std::vector<Measurement> &measurements);
  ReplayOutcome play(const std::vector<Heat> &heats, const Picks &variants);
  Measurement judge(const Heat &heat, std::size_t id, bool reorders,
                    const ReplayOutcome &outcome) const;

  const Workspace &workspace_;
  const Composer &composer_;
  const Meter &meter_;
  Builder &builder_;
  Baseline &baseline_;
  const Scratch &scratch_;
  const Budget &budget_;
  /// The version that each variant was compiled in; nothing if it cannot be written down.
  std::map<const Variant *, std::optional<Overlay>> versions_;
  /// By a digest of machine code and launches, the first variant that had them.
  std::map<std::string, const Variant *> twins_;
  std::size_t nextSample_ = 0;
};

} // namespace cuopt
