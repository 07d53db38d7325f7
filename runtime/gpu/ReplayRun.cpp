#include "runtime/gpu/ReplayRun.h"

#include "runtime/gpu/Contest.h"

#include <algorithm>

namespace cuopt::gpu {

ReplayRun::ReplayRun(const std::filesystem::path &folder) : log_(folder) {
  std::ifstream file(folder / trace::kPlanFile);
  std::string plan;
  std::getline(file, plan);
  trace::decode(plan, remaining_);
}

void ReplayRun::launching(const PendingLaunch &launch, const Allocations &allocations,
                          GpuMemory &memory) {
  const std::uint64_t number = ++launches_[launch.symbol];
  const auto sample = std::ranges::find_if(remaining_, [&](const trace::Sample &each) {
    return each.launch == number && each.symbol == launch.symbol;
  });
  if (sample != remaining_.end()) {
    log_.add(holdContest(*sample, launch, allocations, memory, log_));
    remaining_.erase(sample);
  }
  if (remaining_.empty())
    std::_Exit(EXIT_SUCCESS);
}

} // namespace cuopt::gpu
