#include "runtime/cpu/machine/Kernel.h"

#include "runtime/cpu/Errors.h"
#include "runtime/cpu/isa/Decoder.h"
#include "runtime/cpu/machine/Block.h"

#include <algorithm>
#include <cfenv>

namespace cuopt::cpu {
namespace {

constexpr std::size_t kReservedSharedSize = 1024;

/// The host program may round or flush differently, as it does after -ffast-math.
class DefaultFloatEnvironment {
public:
  DefaultFloatEnvironment() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatEnvironment() { std::fesetenv(&saved_); }

private:
  std::fenv_t saved_{};
};

} // namespace

Kernel::Kernel(Module &module, const Symbol &entry) : module_(module), entry_(entry) {
  std::size_t end = 0;
  for (const Variable &parameter : function().parameters) {
    parameters_.push_back({alignUp(end, parameter.alignment), parameter.size});
    end = parameters_.back().offset + parameter.size;
  }
  std::set<const Symbol *> seen;
  placeSharedReachableFrom(entry, seen);
  staticSharedSize_ = alignUp(staticSharedSize_, dynamicAlignment_);
}

std::size_t Kernel::localSize() const {
  std::size_t size = 0;
  for (const Scope &scope : module_.bodyOf(function()).scopes)
    for (const auto &[name, variable] : scope.variables)
      if (variable.space == Space::Local)
        size = alignUp(size, variable.alignment) + variable.size;
  return size;
}

Address Kernel::sharedAddressOf(const Variable &variable) const {
  if (variable.size == 0)
    return reservedSharedSize_ + staticSharedSize_;
  const auto found = sharedAddresses_.find(&variable);
  if (found == sharedAddresses_.end())
    throw Unsupported("shared memory in a function that only a pointer leads to");
  return reservedSharedSize_ + found->second;
}

const Routine &Kernel::routineOf(const Symbol &function) {
  if (const auto found = routines_.find(&function); found != routines_.end())
    return found->second;
  return routines_.emplace(&function, Decoder(*this, function).decode()).first->second;
}

std::vector<std::byte> Kernel::packArguments(void *const *arguments) const {
  std::vector<std::byte> bytes;
  for (const auto &[offset, size] : parameters_) {
    bytes.resize(offset + size);
    std::memcpy(bytes.data() + offset, *arguments++, size);
  }
  return bytes;
}

void Kernel::run(const Launch &launch, GlobalMemory &memory, trace::Cost &cost) {
  if (function().usesClusters)
    throw Unsupported("thread block clusters");
  const DefaultFloatEnvironment environment;
  ++cost.launches;
  Block block(*this, launch, memory, cost);
  const std::uint64_t blocks = volumeOf(launch.grid);
  for (std::uint64_t step = 0; step < blocks; ++step)
    block.run(launch.reverse ? blocks - 1 - step : step);
}

void Kernel::placeSharedReachableFrom(const Symbol &symbol, std::set<const Symbol *> &seen) {
  if (!seen.insert(&symbol).second)
    return;
  const auto follow = [&](const Operand &operand) {
    if (operand.name == kReservedSharedRegister)
      reservedSharedSize_ = kReservedSharedSize;
    if (const Symbol *target = module_.resolve(operand.name, symbol.unit))
      placeSharedReachableFrom(*target, seen);
  };
  if (symbol.variable) {
    placeShared(*symbol.variable);
    for (const InitialValue &initial : symbol.variable->initializer)
      follow(initial.value);
    return;
  }
  const Body &body = module_.bodyOf(*symbol.function);
  for (const Scope &scope : body.scopes)
    for (const auto &[name, variable] : scope.variables)
      placeShared(variable);
  for (const Statement &statement : body.statements)
    std::ranges::for_each(statement.operands, follow);
}

void Kernel::placeShared(const Variable &variable) {
  if (variable.space != Space::Shared)
    return;
  if (variable.size == 0) {
    dynamicAlignment_ = std::max(dynamicAlignment_, variable.alignment);
    return;
  }
  const Address address = alignUp(staticSharedSize_, variable.alignment);
  sharedAddresses_[&variable] = address;
  staticSharedSize_ = address + variable.size;
}

} // namespace cuopt::cpu
