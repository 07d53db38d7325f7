// API functions that ignore their arguments: hints, and features that the executor lacks. The
// latter exist so that a program links, and is refused by name only if it makes the call.
// The CUDA headers are left out, because these signatures change from one toolkit to the next.
#include "runtime/cpu/api/Stubs.h"

#define CUOPT_IGNORED(function)                                                                    \
  extern "C" int function() { return 0; }
#define CUOPT_REFUSED(function, feature)                                                           \
  extern "C" int function() { return cuopt::cpu::refuseCall(feature " (" #function ")"); }

CUOPT_IGNORED(cudaDeviceReset)
CUOPT_IGNORED(cudaDeviceSetCacheConfig)
CUOPT_IGNORED(cudaDeviceSetLimit)
CUOPT_IGNORED(cudaDeviceSetSharedMemConfig)
CUOPT_IGNORED(cudaMemAdvise)
CUOPT_IGNORED(cudaMemPrefetchAsync)
CUOPT_IGNORED(cudaMemPrefetchAsync_ptsz)
CUOPT_IGNORED(cudaProfilerStart)
CUOPT_IGNORED(cudaProfilerStop)
CUOPT_IGNORED(cudaSetDeviceFlags)
CUOPT_IGNORED(cudaStreamAttachMemAsync)
CUOPT_IGNORED(cudaStreamSetAttribute)

CUOPT_REFUSED(cudaLaunchCooperativeKernel, "cooperative launches")
CUOPT_REFUSED(cudaLaunchCooperativeKernel_ptsz, "cooperative launches")

CUOPT_REFUSED(cudaCreateSurfaceObject, "surfaces")
CUOPT_REFUSED(cudaDestroySurfaceObject, "surfaces")
CUOPT_REFUSED(cudaCreateTextureObject, "textures")
CUOPT_REFUSED(cudaDestroyTextureObject, "textures")
CUOPT_REFUSED(cudaFreeArray, "CUDA arrays")
CUOPT_REFUSED(cudaMalloc3DArray, "CUDA arrays")
CUOPT_REFUSED(cudaMallocArray, "CUDA arrays")
CUOPT_REFUSED(cudaMemcpy2DFromArray, "CUDA arrays")
CUOPT_REFUSED(cudaMemcpy2DToArray, "CUDA arrays")
CUOPT_REFUSED(cudaMemcpyToArray, "CUDA arrays")
CUOPT_REFUSED(cudaMalloc3D, "3D memory")
CUOPT_REFUSED(cudaMemcpy3D, "3D memory")
CUOPT_REFUSED(cudaMemcpy3DAsync, "3D memory")
CUOPT_REFUSED(cudaMemset3D, "3D memory")

CUOPT_REFUSED(cudaGraphAddKernelNode, "graphs")
CUOPT_REFUSED(cudaGraphAddMemcpyNode, "graphs")
CUOPT_REFUSED(cudaGraphAddMemsetNode, "graphs")
CUOPT_REFUSED(cudaGraphCreate, "graphs")
CUOPT_REFUSED(cudaGraphDestroy, "graphs")
CUOPT_REFUSED(cudaGraphExecDestroy, "graphs")
CUOPT_REFUSED(cudaGraphExecUpdate, "graphs")
CUOPT_REFUSED(cudaGraphGetNodes, "graphs")
CUOPT_REFUSED(cudaGraphInstantiate, "graphs")
CUOPT_REFUSED(cudaGraphInstantiateWithFlags, "graphs")
CUOPT_REFUSED(cudaGraphLaunch, "graphs")
CUOPT_REFUSED(cudaStreamBeginCapture, "graphs")
CUOPT_REFUSED(cudaStreamEndCapture, "graphs")

CUOPT_REFUSED(cudaDeviceGetDefaultMemPool, "memory pools")
CUOPT_REFUSED(cudaMallocFromPoolAsync, "memory pools")
CUOPT_REFUSED(cudaMemPoolCreate, "memory pools")
CUOPT_REFUSED(cudaMemPoolDestroy, "memory pools")
CUOPT_REFUSED(cudaMemPoolSetAttribute, "memory pools")

CUOPT_REFUSED(cudaDeviceDisablePeerAccess, "several devices")
CUOPT_REFUSED(cudaDeviceEnablePeerAccess, "several devices")
CUOPT_REFUSED(cudaMemcpyPeer, "several devices")
CUOPT_REFUSED(cudaMemcpyPeerAsync, "several devices")
CUOPT_REFUSED(cudaGetDriverEntryPoint, "the driver API")
CUOPT_REFUSED(cudaGetDriverEntryPointByVersion, "the driver API")
