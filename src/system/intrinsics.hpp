#pragma once

// Prefetches and checked integer arithmetic, which GCC and Clang have built in and MSVC spells otherwise.

#include <cstdint>

#if !defined(__GNUC__)
#include <intrin.h>
#endif

// For a function that only prefetches: unless it is inlined at once, GCC drops the call as having no effect.
#if defined(__GNUC__)
#define OGIVE_ALWAYS_INLINE inline __attribute__((always_inline))
#else
#define OGIVE_ALWAYS_INLINE __forceinline
#endif

namespace ogive::detail {

/// Starts loading the cache line at `address`, which need not be valid.
OGIVE_ALWAYS_INLINE void prefetch(const void* address) {
#if defined(__GNUC__)
  __builtin_prefetch(address);
#elif defined(_M_ARM64)
  __prefetch(address);
#else
  _mm_prefetch(static_cast<const char*>(address), _MM_HINT_T0);
#endif
}

/// The same, for a line that is about to be written.
OGIVE_ALWAYS_INLINE void prefetch_to_write(const void* address) {
#if defined(__GNUC__)
  __builtin_prefetch(address, 1);
#else
  prefetch(address);
#endif
}

/// Sets `sum` to a + b, and returns whether that overflowed.
inline bool add_overflows(std::int64_t a, std::int64_t b, std::int64_t& sum) {
  sum = static_cast<std::int64_t>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
  return (sum < a) != (b < 0);
}

/// Sets `product` to a * b, and returns whether that overflowed.
inline bool multiply_overflows(std::int64_t a, std::int64_t b, std::int64_t& product) {
#if defined(__GNUC__)
  return __builtin_mul_overflow(a, b, &product);
#else
  product = static_cast<std::int64_t>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
  return __mulh(a, b) != (product < 0 ? -1 : 0);
#endif
}

}  // namespace ogive::detail
