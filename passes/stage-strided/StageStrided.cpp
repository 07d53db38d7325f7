#include "passes/stage-strided/StageStrided.h"

#include "passes/KernelPass.h"
#include "passes/stage-strided/RowFeed.h"
#include "passes/stage-strided/RowLanes.h"
#include "passes/stage-strided/RowWalks.h"
#include "passes/stage-strided/Transposes.h"

namespace cuopt {

std::vector<Proposal> proposeStageStrided(const Program &program, const PassOptions &options) {
  return forEachInstance(
      program, options, [&](const Kernel &kernel, const Instance &instance, Proposal &proposal) {
        const KernelFacts facts(program, instance);
        const auto freeShared = [&] { return freeSharedBytes(program, options, kernel); };
        attempt(proposal, [&] { proposeRowFeed(facts, options, freeShared, proposal); });
        attempt(proposal, [&] { proposeRowLanes(facts, options, proposal); });
        const std::size_t relaunched = proposal.candidates.size();
        attempt(proposal, [&] { proposeRowStaging(facts, freeShared, proposal); });
        if (relaunched > 0) {
          // One of the forms that keep the launch is enough to compare with.
          proposal.candidates.resize(std::min(proposal.candidates.size(), relaunched + 1));
          proposal.declines.clear();
          std::ranges::stable_partition(proposal.candidates, [](const Candidate &each) {
            return each.floatOrder == FloatOrder::Reordered;
          });
        }
        if (proposal.candidates.empty())
          proposeTransposeStaging(facts, freeShared, proposal);
      });
}

} // namespace cuopt
