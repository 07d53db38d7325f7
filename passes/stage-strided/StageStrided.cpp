#include "passes/stage-strided/StageStrided.h"

#include "passes/KernelPass.h"
#include "passes/stage-strided/RowWalks.h"
#include "passes/stage-strided/Transposes.h"

namespace cuopt {

std::vector<Proposal> proposeStageStrided(const Program &program, const PassOptions &options) {
  return forEachInstance(
      program, options, [&](const Kernel &kernel, const Instance &instance, Proposal &proposal) {
        const KernelFacts facts(program, instance);
        const auto freeShared = [&] { return freeSharedBytes(program, options, kernel); };
        attempt(proposal, [&] { proposeRowStaging(facts, freeShared, proposal); });
        if (proposal.candidates.empty())
          proposeTransposeStaging(facts, freeShared, proposal);
      });
}

} // namespace cuopt
