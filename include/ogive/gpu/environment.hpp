#pragma once

// Reads the "environment" that CUB 3.4's algorithms take as their last argument: an object that may hold a
// stream, a memory resource or both. With CCCL before 3.4, and with HIP, it can only be a stream.

#include <cstddef>
#include <type_traits>

#include "ogive/gpu/runtime_names.hpp"

#if !defined(__HIPCC__) && __has_include(<cuda/version>)
#include <cuda/version>
#endif

#if !defined(__HIPCC__) && defined(CCCL_VERSION) && CCCL_VERSION >= 3004000
#include <cuda/memory_resource>
#include <cuda/stream>
#define OGIVE_CCCL_ENVIRONMENTS
#endif

namespace ogive::gpu {

/// Calls `use(storage)` with `bytes` of device memory for work on `stream`, and returns the first error.
template <class Use>
OGIVE_RT(Error_t)
with_runtime_temp_storage(OGIVE_RT(Stream_t) stream, std::size_t bytes, Use use) {
  void* storage = nullptr;
  auto error = OGIVE_RT(MallocAsync)(&storage, bytes, stream);
  const bool has_pools = error != OGIVE_RT(ErrorNotSupported);
  if (!has_pools) {
    static_cast<void>(OGIVE_RT(GetLastError)());
    error = OGIVE_RT(Malloc)(&storage, bytes);
  }
  if (error != OGIVE_RT(Success)) return error;
  error = use(storage);
  const auto ended = has_pools ? OGIVE_RT(FreeAsync)(storage, stream) : OGIVE_RT(StreamSynchronize)(stream);
  if (!has_pools) static_cast<void>(OGIVE_RT(Free)(storage));
  return error != OGIVE_RT(Success) ? error : ended;
}

#ifdef OGIVE_CCCL_ENVIRONMENTS

template <class Env>
cudaStream_t stream_of(Env& env) {
  if constexpr (std::is_invocable_v<decltype(::cuda::get_stream), Env&>) {
    return ::cuda::get_stream(env).get();
  } else {
    return nullptr;
  }
}

/// As with_runtime_temp_storage, but from the environment's memory resource if it has one.
template <class Env, class Use>
cudaError_t with_temp_storage(Env& env, cudaStream_t stream, std::size_t bytes, Use use) {
  if constexpr (std::is_invocable_v<decltype(::cuda::mr::get_memory_resource), Env&>) {
    auto resource = ::cuda::mr::get_memory_resource(env);
    try {
      void* storage = resource.allocate(::cuda::stream_ref(stream), bytes, alignof(std::max_align_t));
      const cudaError_t error = use(storage);
      resource.deallocate(::cuda::stream_ref(stream), storage, bytes, alignof(std::max_align_t));
      return error;
    } catch (...) {
      return cudaErrorMemoryAllocation;
    }
  } else {
    return with_runtime_temp_storage(stream, bytes, use);
  }
}

#else

/// Any other kind of environment fails to compile, so that its stream is never silently ignored.
template <class Env>
OGIVE_RT(Stream_t)
stream_of(Env& env) {
  if constexpr (std::is_convertible_v<Env&, OGIVE_RT(Stream_t)>) {
    return env;
  } else {
    return env.get();  // a cuda::stream_ref; other environments need CCCL 3.4
  }
}

template <class Env, class Use>
OGIVE_RT(Error_t)
with_temp_storage(Env& /*env*/, OGIVE_RT(Stream_t) stream, std::size_t bytes, Use use) {
  return with_runtime_temp_storage(stream, bytes, use);
}

#endif

}  // namespace ogive::gpu
