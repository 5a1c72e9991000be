#pragma once

// Macros that let one source compile as CUDA or HIP: OGIVE_RT(Malloc) is cudaMalloc or
// hipMalloc.

#if defined(__HIPCC__) || defined(__HIP_PLATFORM_AMD__)

#include <hip/hip_runtime.h>

#define OGIVE_RT(name) hip##name
#define OGIVE_RT_KIND hip
#define OGIVE_RT_QUEUE hip_queue
#define OGIVE_RT_HEADER "ogive/hip.hpp"
#define OGIVE_RT_POINTER_ATTRIBUTES hipPointerAttribute_t
#define OGIVE_RT_IS_MAPPED(attributes) ((attributes).devicePointer != nullptr)
#define OGIVE_RT_UNITS_ATTRIBUTE hipDeviceAttributeMultiprocessorCount
#define OGIVE_RT_SHARED_BYTES_ATTRIBUTE hipDeviceAttributeMaxSharedMemoryPerBlock
#define OGIVE_RT_POOLS_ATTRIBUTE hipDeviceAttributeMemoryPoolsSupported
#define OGIVE_RT_HOST_ALLOC hipHostMalloc
#define OGIVE_RT_CONSTANT_PARAMETER
#define OGIVE_RT_ANY_OCCUPANCY 1

#else

#include <cuda_runtime.h>

#define OGIVE_RT(name) cuda##name
#define OGIVE_RT_KIND cuda
#define OGIVE_RT_QUEUE cuda_queue
#define OGIVE_RT_HEADER "ogive/cuda.hpp"
#define OGIVE_RT_POINTER_ATTRIBUTES cudaPointerAttributes
#define OGIVE_RT_IS_MAPPED(attributes) ((attributes).type != cudaMemoryTypeUnregistered)
#define OGIVE_RT_UNITS_ATTRIBUTE cudaDevAttrMultiProcessorCount
#define OGIVE_RT_SHARED_BYTES_ATTRIBUTE cudaDevAttrMaxSharedMemoryPerBlockOptin
#define OGIVE_RT_POOLS_ATTRIBUTE cudaDevAttrMemoryPoolsSupported
#define OGIVE_RT_HOST_ALLOC cudaHostAlloc
#define OGIVE_RT_ANY_OCCUPANCY 0

// __grid_constant__ needs compute capability 7.0, and CUDA 12 compiles for 5.2 unless told otherwise.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
#define OGIVE_RT_CONSTANT_PARAMETER __grid_constant__
#else
#define OGIVE_RT_CONSTANT_PARAMETER
#endif

#endif
