#include "runtime/gpu/KernelTimes.h"

#include <cupti.h>

#include <cstdlib>
#include <mutex>

namespace cuopt::gpu {
namespace {

struct Totals {
  std::mutex mutex;
  std::map<std::string, trace::Cost> bySymbol;
};

// Never destroyed: CUPTI delivers records while the process exits.
Totals &totals() {
  static auto *instance = new Totals;
  return *instance;
}

void CUPTIAPI lendBuffer(std::uint8_t **buffer, std::size_t *size, std::size_t *mostRecords) {
  *size = std::size_t{4} << 20;
  *buffer = static_cast<std::uint8_t *>(std::malloc(*size));
  *mostRecords = 0;
}

void CUPTIAPI readBuffer(CUcontext, std::uint32_t, std::uint8_t *buffer, std::size_t,
                         std::size_t filled) {
  const std::scoped_lock lock(totals().mutex);
  CUpti_Activity *record = nullptr;
  while (cuptiActivityGetNextRecord(buffer, filled, &record) == CUPTI_SUCCESS) {
    // Later versions of this record only add fields at its end.
    const auto *kernel = reinterpret_cast<const CUpti_ActivityKernel9 *>(record);
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && kernel->end > kernel->start)
      totals().bySymbol[kernel->name] +=
          {.launches = 1, .nanoseconds = kernel->end - kernel->start};
  }
  std::free(buffer);
}

} // namespace

bool startKernelTimes() {
  return cuptiActivityRegisterCallbacks(lendBuffer, readBuffer) == CUPTI_SUCCESS &&
         cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) == CUPTI_SUCCESS;
}

std::map<std::string, trace::Cost> collectKernelTimes() {
  cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  const std::scoped_lock lock(totals().mutex);
  return totals().bySymbol;
}

} // namespace cuopt::gpu
