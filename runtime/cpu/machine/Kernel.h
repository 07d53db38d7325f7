#pragma once

#include "runtime/cpu/machine/Context.h"

#include <set>

namespace cuopt::cpu {

/// Holds the address of the scratch space of cooperative groups, which is 0 here.
inline constexpr std::string_view kReservedSharedRegister = "%reserved_smem_offset_1";

/// An entry point with the layout of its parameters and of its shared memory.
class Kernel {
public:
  /// Throws Unsupported.
  Kernel(Module &module, const Symbol &entry);

  Module &module() const { return module_; }
  const Symbol &entry() const { return entry_; }
  const Function &function() const { return *entry_.function; }

  const std::vector<Extent> &parameters() const { return parameters_; }
  std::size_t staticSharedSize() const { return staticSharedSize_; }
  /// Shared memory that the toolkit's headers use as scratch. It precedes the kernel's own.
  std::size_t reservedSharedSize() const { return reservedSharedSize_; }
  /// The bytes of local variables in the kernel's own frame.
  std::size_t localSize() const;
  Address sharedAddressOf(const Variable &variable) const;

  /// Decodes a function on its first use.
  const Routine &routineOf(const Symbol &function);

  /// Lays out arguments that are given as in cudaLaunchKernel.
  std::vector<std::byte> packArguments(void *const *arguments) const;
  /// Runs every block and adds to `cost`. Throws Fault or Unsupported.
  void run(const Launch &launch, GlobalMemory &memory, trace::Cost &cost);

private:
  void placeSharedReachableFrom(const Symbol &symbol, std::set<const Symbol *> &seen);
  void placeShared(const Variable &variable);

  Module &module_;
  const Symbol &entry_;
  std::vector<Extent> parameters_;
  std::map<const Variable *, Address> sharedAddresses_;
  std::size_t reservedSharedSize_ = 0;
  std::size_t staticSharedSize_ = 0;
  std::size_t dynamicAlignment_ = 1;
  std::map<const Symbol *, Routine> routines_;
};

} // namespace cuopt::cpu
