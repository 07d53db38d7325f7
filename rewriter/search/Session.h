#pragma once

#include "rewriter/search/Budget.h"
#include "rewriter/search/Ledger.h"
#include "rewriter/search/Stage.h"
#include "rewriter/search/Target.h"

namespace cuopt {

/// One run of the tool: the source as accepted so far, and all that builds, runs and judges it.
class Session {
public:
  /// Parses and builds the original. Throws UserError if it cannot.
  Session(const Project &project, const Options &options);

  /// The passes that the user chose, in order.
  const Passes &passes() const { return passes_; }
  /// The kernels of the given files.
  const std::set<KernelId> &kernels() const { return passOptions_.kernels; }
  std::optional<Device> device() const { return target_.device; }
  std::vector<Proposal> propose(const Pass &pass, const std::set<KernelId> &kernels,
                                bool reorderFloats = false) const;

  /// Starts the original's first run. This runs the user's program, so it waits for a reason to.
  /// Null with --verify=off.
  Baseline *baseline();
  Judge judge() { return {workspace, composer, meter, baseline()}; }
  /// Makes the winners part of the accepted source.
  void accept(const Stage::Outcome &outcome);
  Result finish();

private:
  Workspace parseAndBuild();
  void describeResources();
  Budget::Seconds elapsed() const;
  std::optional<BeforeAndAfter<Spending>> spendingOf(const Meter::Selector &selected);

  /// Of the budget.
  std::chrono::steady_clock::time_point start_;
  Result result_;
  Passes passes_;
  PassOptions passOptions_;

public:
  const Project &project;
  const Options &options;
  Scratch scratch;

private:
  Launcher launcher_;
  Target target_;

public:
  Builder builder;
  Workspace workspace;
  Meter meter;
  Composer composer{workspace, passOptions_};
  Budget budget;
  Ledger ledger{result_.kernels};

private:
  std::optional<Runner> runner_;
  std::optional<Baseline> baseline_;
};

} // namespace cuopt
