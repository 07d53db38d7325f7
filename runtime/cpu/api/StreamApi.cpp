// Streams and events. Work is done when it is issued, which is one of the orders CUDA allows.
#include "runtime/cpu/api/Runtime.h"

#include <chrono>

using namespace cuopt::cpu;

struct CUstream_st {
  unsigned flags;
};

struct CUevent_st {
  std::optional<std::chrono::steady_clock::time_point> recorded;
};

extern "C" {

cudaError_t cudaDeviceSynchronize() {
  return Runtime::call([](Runtime &) { return cudaSuccess; });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
  *stream = new CUstream_st{flags};
  return cudaSuccess;
}

cudaError_t cudaStreamCreate(cudaStream_t *stream) { return cudaStreamCreateWithFlags(stream, 0); }

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int) {
  return cudaStreamCreateWithFlags(stream, flags);
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
  for (int *priority : {least, greatest})
    if (priority)
      *priority = 0;
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return Runtime::call([&](Runtime &) {
    if (!stream || stream == cudaStreamLegacy || stream == cudaStreamPerThread)
      return cudaErrorInvalidResourceHandle;
    delete stream;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaDeviceSynchronize(); }

cudaError_t cudaStreamQuery(cudaStream_t) { return cudaDeviceSynchronize(); }

cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, unsigned) {
  return cudaDeviceSynchronize();
}

cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus *status) {
  *status = cudaStreamCaptureStatusNone;
  return cudaSuccess;
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void *data,
                                  unsigned) {
  callback(stream, cudaDeviceSynchronize(), data);
  return cudaSuccess;
}

cudaError_t cudaLaunchHostFunc(cudaStream_t, cudaHostFn_t function, void *data) {
  const cudaError_t error = cudaDeviceSynchronize();
  if (error == cudaSuccess)
    function(data);
  return error;
}

cudaError_t cudaEventCreate(cudaEvent_t *event) {
  *event = new CUevent_st;
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned) {
  return cudaEventCreate(event);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t) {
  return Runtime::call([&](Runtime &) {
    if (!event)
      return cudaErrorInvalidResourceHandle;
    event->recorded = std::chrono::steady_clock::now();
    return cudaSuccess;
  });
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned) {
  return cudaEventRecord(event, stream);
}

cudaError_t cudaEventSynchronize(cudaEvent_t) { return cudaDeviceSynchronize(); }

cudaError_t cudaEventQuery(cudaEvent_t) { return cudaDeviceSynchronize(); }

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return Runtime::call([&](Runtime &) {
    if (!start || !end || !start->recorded || !end->recorded)
      return cudaErrorInvalidResourceHandle;
    *milliseconds =
        std::chrono::duration<float, std::milli>(*end->recorded - *start->recorded).count();
    return cudaSuccess;
  });
}

CUOPT_ALIAS(cudaStreamSynchronize, _ptsz);
CUOPT_ALIAS(cudaStreamQuery, _ptsz);
CUOPT_ALIAS(cudaStreamWaitEvent, _ptsz);
CUOPT_ALIAS(cudaStreamIsCapturing, _ptsz);
CUOPT_ALIAS(cudaStreamAddCallback, _ptsz);
CUOPT_ALIAS(cudaLaunchHostFunc, _ptsz);
CUOPT_ALIAS(cudaEventRecord, _ptsz);
CUOPT_ALIAS(cudaEventRecordWithFlags, _ptsz);

} // extern "C"
