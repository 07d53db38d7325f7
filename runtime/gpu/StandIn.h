#pragma once

#include "runtime/gpu/Driver.h"
#include "runtime/gpu/GpuMemory.h"
#include "runtime/trace/Replay.h"

#include <memory>

namespace cuopt::gpu {

/// Where a variable lies in the program's own module. The size is 0 if it is not there.
struct Place {
  CUdeviceptr address = 0;
  std::size_t size = 0;
  bool writable = false;
};

/// A kernel that is ready to run with the arguments of one of the program's launches.
class StandIn {
public:
  /// The program's own kernel.
  explicit StandIn(const PendingLaunch &launch);
  /// Loads a contender. Throws std::runtime_error if it does not fit the launch.
  StandIn(const PendingLaunch &launch, const trace::Contender &contender,
          const std::vector<Place> &variables);

  /// Gives its module's variables the values that the program's have.
  void takeVariables() const;
  CUresult launch();
  /// Copies the variables that it changed, given their hashes before, to the program's module.
  void returnVariables(GpuMemory &memory,
                       const std::map<trace::Address, std::uint64_t> &hashes) const;

private:
  std::unique_ptr<CUmod_st, decltype(&cuModuleUnload)> module_{nullptr, cuModuleUnload};
  CUfunction function_ = nullptr;
  trace::Shape shape_;
  std::vector<void *> arguments_;
  std::vector<std::uint64_t> added_;
  /// The program's variables, each with the address of its twin.
  std::vector<std::pair<Place, CUdeviceptr>> twins_;
};

} // namespace cuopt::gpu
