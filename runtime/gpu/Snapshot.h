#pragma once

#include "runtime/gpu/Driver.h"
#include "runtime/gpu/GpuMemory.h"

namespace cuopt::gpu {

/// A copy of some buffers, kept on the device. Failures throw std::runtime_error.
class Snapshot {
public:
  struct Buffer {
    trace::Address address = 0;
    std::size_t size = 0;
    std::uint64_t hash = 0;
    std::size_t offset = 0;
  };

  Snapshot(GpuMemory &memory, const Allocations &allocations);
  ~Snapshot() { cuMemFree(copy_); }
  Snapshot(const Snapshot &) = delete;
  Snapshot &operator=(const Snapshot &) = delete;

  const std::vector<Buffer> &buffers() const { return buffers_; }
  /// The present hashes of the buffers that have changed, by their index.
  std::map<std::size_t, std::uint64_t> changes() const;
  void restore(std::size_t index) const;
  /// Ignores failures, which the next call of the driver reports again.
  void restoreAll() const;

private:
  GpuMemory &memory_;
  std::vector<Buffer> buffers_;
  CUdeviceptr copy_ = 0;
};

} // namespace cuopt::gpu
