#pragma once

// Macros and small functions for code that runs on both the host and GPUs, where nvcc rejects the standard
// library's. This header and gpu/difference.hpp stay within C++17, since CUB's users may compile as that.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#ifdef _MSC_VER
#include <intrin.h>
#endif

#if defined(__HIPCC__)
#include <hip/hip_runtime.h>
#endif

#if defined(__CUDACC__) || defined(__HIPCC__)
#define OGIVE_PORTABLE __host__ __device__ __forceinline__
#define OGIVE_DEVICE __device__ __forceinline__
#elif defined(_MSC_VER)
#define OGIVE_PORTABLE __forceinline
#define OGIVE_DEVICE __forceinline
#else
#define OGIVE_PORTABLE inline __attribute__((always_inline))
#define OGIVE_DEVICE inline __attribute__((always_inline))
#endif

// Defined while kernels are compiled for an NVIDIA GPU, as CUDA or as SYCL. Inline PTX then works.
#if defined(__CUDA_ARCH__) || (defined(__SYCL_DEVICE_ONLY__) && defined(__NVPTX__))
#define OGIVE_PTX
#endif

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__) || defined(__SYCL_DEVICE_ONLY__)
#define OGIVE_UNROLL _Pragma("unroll")
#define OGIVE_NO_UNROLL _Pragma("unroll 1")
#else
#define OGIVE_UNROLL
#define OGIVE_NO_UNROLL
#endif

namespace ogive::detail {

/// The unsigned integer as wide as T.
template <class T>
using BitsOf =
    std::conditional_t<sizeof(T) == 1, std::uint8_t,
                       std::conditional_t<sizeof(T) == 2, std::uint16_t,
                                          std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>>;

/// std::memcpy, which HIP's kernels cannot call.
OGIVE_PORTABLE void copy_bytes(void* to, const void* from, std::size_t count) {
#ifdef _MSC_VER
  std::memcpy(to, from, count);
#else
  __builtin_memcpy(to, from, count);
#endif
}

template <class To, class From>
OGIVE_PORTABLE To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  copy_bytes(&to, &from, sizeof to);
  return to;
}

template <class T>
OGIVE_PORTABLE constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
OGIVE_PORTABLE constexpr T greater(T a, T b) {
  return b > a ? b : a;
}

OGIVE_PORTABLE int bit_width(std::uint64_t x) {
#ifdef __CUDA_ARCH__
  return 64 - __clzll(static_cast<long long>(x));
#elif defined(_MSC_VER)
  unsigned long highest = 0;
  return _BitScanReverse64(&highest, x) != 0 ? static_cast<int>(highest) + 1 : 0;
#else
  return x == 0 ? 0 : 64 - __builtin_clzll(x);
#endif
}

/// Like std::clamp, but returns `low` for NaN.
template <class T>
OGIVE_PORTABLE T clamp(T x, T low, T high) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<T, float>) return fminf(fmaxf(x, low), high);  // half the instructions
#elif defined(OGIVE_PTX)
  if constexpr (std::is_same_v<T, float>) return __builtin_fminf(__builtin_fmaxf(x, low), high);
#endif
  return lesser(greater(low, x), high);
}

template <class T>
OGIVE_PORTABLE constexpr T ceil_div(T a, std::common_type_t<T> b) {
  return a / b + (a % b != 0 ? 1 : 0);
}

template <class T>
OGIVE_PORTABLE constexpr T round_up(T a, std::common_type_t<T> b) {
  return ceil_div(a, b) * b;
}

}  // namespace ogive::detail
