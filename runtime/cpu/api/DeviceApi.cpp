// The API for choosing and describing the device, and for errors.
#include "runtime/cpu/api/Runtime.h"

#include <algorithm>
#include <cstdio>
#include <utility>

using namespace cuopt::cpu;

namespace {

int attributeOf(const Device &device, cudaDeviceAttr attribute) {
  switch (attribute) {
  case cudaDevAttrMaxThreadsPerBlock:
    return Device::kThreadsPerBlock;
  case cudaDevAttrMaxBlockDimX:
  case cudaDevAttrMaxBlockDimY:
  case cudaDevAttrMaxBlockDimZ:
    return Device::kLargestBlock[attribute - cudaDevAttrMaxBlockDimX];
  case cudaDevAttrMaxGridDimX:
  case cudaDevAttrMaxGridDimY:
  case cudaDevAttrMaxGridDimZ:
    return Device::kLargestGrid[attribute - cudaDevAttrMaxGridDimX];
  case cudaDevAttrMaxSharedMemoryPerBlock:
    return Device::kSharedPerBlock;
  case cudaDevAttrMaxSharedMemoryPerBlockOptin:
    return device.sharedPerBlockOptIn();
  case cudaDevAttrMaxSharedMemoryPerMultiprocessor:
    return device.sharedPerMultiprocessor;
  case cudaDevAttrReservedSharedMemoryPerBlock:
    return device.reservedSharedPerBlock;
  case cudaDevAttrTotalConstantMemory:
  case cudaDevAttrMaxRegistersPerBlock:
  case cudaDevAttrMaxRegistersPerMultiprocessor:
    return 64 << 10;
  case cudaDevAttrWarpSize:
    return kWarpSize;
  case cudaDevAttrMultiProcessorCount:
    return Device::kMultiprocessors;
  case cudaDevAttrMaxThreadsPerMultiProcessor:
    return device.threadsPerMultiprocessor;
  case cudaDevAttrMaxBlocksPerMultiprocessor:
    return device.blocksPerMultiprocessor;
  case cudaDevAttrComputeCapabilityMajor:
    return device.architecture / 10;
  case cudaDevAttrComputeCapabilityMinor:
    return device.architecture % 10;
  case cudaDevAttrClockRate:
  case cudaDevAttrMemoryClockRate:
    return 1'000'000;
  case cudaDevAttrGlobalMemoryBusWidth:
  case cudaDevAttrTextureAlignment:
    return 512;
  case cudaDevAttrL2CacheSize:
    return 4 << 20;
  case cudaDevAttrMaxPitch:
    return 0x7fffffff;
  case cudaDevAttrCanMapHostMemory:
  case cudaDevAttrConcurrentKernels:
  case cudaDevAttrAsyncEngineCount:
  case cudaDevAttrUnifiedAddressing:
  case cudaDevAttrManagedMemory:
  case cudaDevAttrConcurrentManagedAccess:
  case cudaDevAttrHostRegisterSupported:
  case cudaDevAttrMemoryPoolsSupported:
  // Claimed, so that a program tries it and is reported, and does not skip its kernels.
  case cudaDevAttrCooperativeLaunch:
    return 1;
  default:
    return 0;
  }
}

cudaDeviceProp propertiesOf(const Device &device) {
  const auto get = [&](cudaDeviceAttr attribute) { return attributeOf(device, attribute); };
  cudaDeviceProp properties{};
  std::snprintf(properties.name, sizeof properties.name, "CPU executor (sm_%d)",
                device.architecture);
  std::ranges::copy(Device::kLargestBlock, properties.maxThreadsDim);
  std::ranges::copy(Device::kLargestGrid, properties.maxGridSize);
  properties.totalGlobalMem = Device::kMemory;
  properties.maxThreadsPerBlock = get(cudaDevAttrMaxThreadsPerBlock);
  properties.sharedMemPerBlock = get(cudaDevAttrMaxSharedMemoryPerBlock);
  properties.sharedMemPerBlockOptin = get(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  properties.sharedMemPerMultiprocessor = get(cudaDevAttrMaxSharedMemoryPerMultiprocessor);
  properties.reservedSharedMemPerBlock = get(cudaDevAttrReservedSharedMemoryPerBlock);
  properties.totalConstMem = get(cudaDevAttrTotalConstantMemory);
  properties.regsPerBlock = get(cudaDevAttrMaxRegistersPerBlock);
  properties.regsPerMultiprocessor = get(cudaDevAttrMaxRegistersPerMultiprocessor);
  properties.warpSize = get(cudaDevAttrWarpSize);
  properties.multiProcessorCount = get(cudaDevAttrMultiProcessorCount);
  properties.maxThreadsPerMultiProcessor = get(cudaDevAttrMaxThreadsPerMultiProcessor);
  properties.maxBlocksPerMultiProcessor = get(cudaDevAttrMaxBlocksPerMultiprocessor);
  properties.major = get(cudaDevAttrComputeCapabilityMajor);
  properties.minor = get(cudaDevAttrComputeCapabilityMinor);
  properties.memoryBusWidth = get(cudaDevAttrGlobalMemoryBusWidth);
  properties.textureAlignment = get(cudaDevAttrTextureAlignment);
  properties.l2CacheSize = get(cudaDevAttrL2CacheSize);
  properties.memPitch = get(cudaDevAttrMaxPitch);
  properties.canMapHostMemory = get(cudaDevAttrCanMapHostMemory);
  properties.concurrentKernels = get(cudaDevAttrConcurrentKernels);
  properties.asyncEngineCount = get(cudaDevAttrAsyncEngineCount);
  properties.unifiedAddressing = get(cudaDevAttrUnifiedAddressing);
  properties.managedMemory = get(cudaDevAttrManagedMemory);
  properties.concurrentManagedAccess = get(cudaDevAttrConcurrentManagedAccess);
  properties.hostRegisterSupported = get(cudaDevAttrHostRegisterSupported);
  properties.memoryPoolsSupported = get(cudaDevAttrMemoryPoolsSupported);
  properties.cooperativeLaunch = get(cudaDevAttrCooperativeLaunch);
#if CUDART_VERSION < 13000
  properties.clockRate = get(cudaDevAttrClockRate);
  properties.memoryClockRate = get(cudaDevAttrMemoryClockRate);
#endif
  return properties;
}

template <class Body> cudaError_t withDevice(int ordinal, Body body) {
  return Runtime::call([&](Runtime &runtime) {
    if (ordinal != 0)
      return cudaErrorInvalidDevice;
    body(runtime.device());
    return cudaSuccess;
  });
}

struct ErrorText {
  cudaError_t error;
  const char *name;
  const char *description;
};

ErrorText textOf(cudaError_t error) {
#define CUOPT_ERROR(name, description)                                                             \
  {                                                                                                \
    name, #name, description                                                                       \
  }
  static constexpr ErrorText kTexts[] = {
      CUOPT_ERROR(cudaSuccess, "no error"),
      CUOPT_ERROR(cudaErrorInvalidValue, "invalid argument"),
      CUOPT_ERROR(cudaErrorMemoryAllocation, "out of memory"),
      CUOPT_ERROR(cudaErrorInvalidConfiguration, "invalid configuration argument"),
      CUOPT_ERROR(cudaErrorInvalidSymbol, "invalid device symbol"),
      CUOPT_ERROR(cudaErrorMissingConfiguration, "__global__ function call is not configured"),
      CUOPT_ERROR(cudaErrorInvalidDeviceFunction, "invalid device function"),
      CUOPT_ERROR(cudaErrorInvalidDevice, "invalid device ordinal"),
      CUOPT_ERROR(cudaErrorInvalidResourceHandle, "invalid resource handle"),
      CUOPT_ERROR(cudaErrorIllegalAddress, "an illegal memory access was encountered"),
      CUOPT_ERROR(cudaErrorAssert, "device-side assert triggered"),
      CUOPT_ERROR(cudaErrorHostMemoryAlreadyRegistered, "the memory range is already mapped"),
      CUOPT_ERROR(cudaErrorMisalignedAddress, "misaligned address"),
      CUOPT_ERROR(cudaErrorLaunchFailure, "unspecified launch failure"),
      CUOPT_ERROR(cudaErrorNotSupported, "operation not supported")};
#undef CUOPT_ERROR
  for (const ErrorText &text : kTexts)
    if (text.error == error)
      return text;
  return {error, "unrecognized error code", "unrecognized error code"};
}

} // namespace

extern "C" {

cudaError_t cudaPeekAtLastError() {
  const cudaError_t sticky = Runtime::instance().stickyError();
  return sticky != cudaSuccess ? sticky : Runtime::hostThread().lastError;
}

cudaError_t cudaGetLastError() {
  const cudaError_t error = cudaPeekAtLastError();
  Runtime::hostThread().lastError = cudaSuccess;
  return error;
}

const char *cudaGetErrorName(cudaError_t error) { return textOf(error).name; }

const char *cudaGetErrorString(cudaError_t error) { return textOf(error).description; }

cudaError_t cudaGetDeviceCount(int *count) {
  *count = 1;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int *ordinal) {
  *ordinal = 0;
  return cudaSuccess;
}

cudaError_t cudaChooseDevice(int *ordinal, const cudaDeviceProp *) {
  return cudaGetDevice(ordinal);
}

cudaError_t cudaSetDevice(int ordinal) {
  return withDevice(ordinal, [](const Device &) {});
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int ordinal) {
  return withDevice(ordinal, [&](const Device &device) { *properties = propertiesOf(device); });
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int ordinal) {
  return withDevice(ordinal,
                    [&](const Device &device) { *value = attributeOf(device, attribute); });
}

cudaError_t cudaDeviceCanAccessPeer(int *canAccess, int, int) {
  *canAccess = 0;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetLimit(size_t *value, cudaLimit limit) {
  *value = limit == cudaLimitStackSize ? 1024 : size_t{8} << 20;
  return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int *version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int *version) { return cudaRuntimeGetVersion(version); }

cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                            cudaChannelFormatKind kind) {
  return {x, y, z, w, kind};
}

} // extern "C"
