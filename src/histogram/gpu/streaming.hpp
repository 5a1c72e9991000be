#pragma once

// Streaming loads and stores, for memory that a kernel touches once. On CUDA that memory is evicted from the
// cache first, so that a large table of thresholds can stay there.

#include <cstdint>

#include "runtime/gpu/sample_stream.hpp"

namespace ogive::gpu {

OGIVE_DEVICE Words load_once(const Words* from) {
#ifdef __CUDA_ARCH__
  return detail::bit_cast<Words>(__ldcs(reinterpret_cast<const uint4*>(from)));
#else
  return *from;
#endif
}

/// Loads an unsigned integer from global memory.
template <class Bits>
OGIVE_DEVICE Bits load_element(const Bits* from) {
#ifdef __CUDA_ARCH__
  return __ldcs(from);
#else
  return *from;
#endif
}

/// The same for an element whose neighbours may belong to another column, and so should stay in the cache.
template <class Bits>
OGIVE_DEVICE Bits load_strided(const Bits* from) {
#ifdef __CUDA_ARCH__
  return __ldca(from);
#else
  return *from;
#endif
}

/// Starts to bring a cache line into the L2 cache.
OGIVE_DEVICE void prefetch([[maybe_unused]] const void* address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L2 [%0];" : : "l"(__cvta_generic_to_global(address)));
#elif defined(OGIVE_PTX)
  asm volatile("prefetch.L2 [%0];" : : "l"(address));
#endif
}

OGIVE_DEVICE void store_once(Words* to, const Words& words) {
#ifdef __CUDA_ARCH__
  __stcs(reinterpret_cast<uint4*>(to),
         uint4{words.values[0], words.values[1], words.values[2], words.values[3]});
#else
  *to = words;
#endif
}

}  // namespace ogive::gpu
