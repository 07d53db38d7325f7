#include "runtime/gpu/Snapshot.h"

namespace cuopt::gpu {
namespace {

constexpr std::size_t kAlignment = 256;

} // namespace

Snapshot::Snapshot(GpuMemory &memory, const Allocations &allocations) : memory_(memory) {
  std::size_t total = 0;
  for (const auto &[address, allocation] : allocations) {
    buffers_.push_back({address, allocation.size, memory.hash(address, allocation.size), total});
    total += (allocation.size + kAlignment - 1) / kAlignment * kAlignment;
  }
  require(memory.error());
  if (cuMemAlloc(&copy_, total + kAlignment) != CUDA_SUCCESS)
    throw std::runtime_error("the GPU has no room for a copy of the program's memory");
  for (const Buffer &buffer : buffers_)
    require(cuMemcpy(copy_ + buffer.offset, buffer.address, buffer.size));
}

std::map<std::size_t, std::uint64_t> Snapshot::changes() const {
  std::map<std::size_t, std::uint64_t> hashes;
  for (std::size_t index = 0; index < buffers_.size(); ++index)
    if (const std::uint64_t hash = memory_.hash(buffers_[index].address, buffers_[index].size);
        hash != buffers_[index].hash)
      hashes[index] = hash;
  require(memory_.error());
  return hashes;
}

void Snapshot::restore(std::size_t index) const {
  const Buffer &buffer = buffers_[index];
  require(cuMemcpy(buffer.address, copy_ + buffer.offset, buffer.size));
}

void Snapshot::restoreAll() const {
  for (const Buffer &buffer : buffers_)
    cuMemcpy(buffer.address, copy_ + buffer.offset, buffer.size);
  cuCtxSynchronize();
}

} // namespace cuopt::gpu
