#pragma once

// Streaming loads and stores, for memory that a kernel touches once. On CUDA that memory is evicted from the
// cache first, so that a large table of thresholds can stay there.

#include <cstdint>

#include "ogive/gpu/work_group.hpp"

namespace ogive::gpu {

using Words = Pack<std::uint32_t, 4>;

template <int N, class T>
OGIVE_DEVICE Pack<T, N> load_once(const T* aligned) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(T) * N % sizeof(uint4) == 0) {
    uint4 words[sizeof(T) * N / sizeof(uint4)];
    OGIVE_UNROLL
    for (unsigned i = 0; i < sizeof words / sizeof(uint4); ++i)
      words[i] = __ldcs(reinterpret_cast<const uint4*>(aligned) + i);
    return detail::bit_cast<Pack<T, N>>(words);
  }
#endif
  return pack_at<N>(aligned);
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
