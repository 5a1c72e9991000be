#pragma once

// Constants of the floating-point types, and conversions of narrow floats, for host and device code.

#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

#include "ogive/detail/portable.hpp"
#include "ogive/dtype.hpp"

namespace ogive::detail {

template <class Real>
inline constexpr Real infinity = std::numeric_limits<Real>::infinity();
template <class Real>
inline constexpr Real largest = std::numeric_limits<Real>::max();
template <class Real>
inline constexpr Real epsilon = std::numeric_limits<Real>::epsilon();
template <class Real>
inline constexpr Real ln2 = std::numbers::ln2_v<Real>;
template <class Real>
inline constexpr int mantissa_bits = std::numeric_limits<Real>::digits - 1;
template <class Real>
inline constexpr int exponent_bias = std::numeric_limits<Real>::max_exponent - 1;

OGIVE_PORTABLE constexpr bool is_float8(DType dtype) {
  return dtype >= DType::float8_e4m3fn;
}

/// The number of stored mantissa bits, or zero for an integer dtype.
constexpr int fraction_bits_of(DType dtype) {
  switch (dtype) {
    case DType::float8_e4m3fn: return 3;
    case DType::float8_e5m2: return 2;
    case DType::float16: return 10;
    case DType::bfloat16: return 7;
    case DType::float32: return mantissa_bits<float>;
    case DType::float64: return mantissa_bits<double>;
    default: return 0;
  }
}

/// How many NaNs of each sign a dtype has. Their magnitudes are the highest.
constexpr std::uint64_t nans_of(DType dtype) {
  return dtype == DType::float8_e4m3fn ? 1 : (std::uint64_t{1} << fraction_bits_of(dtype)) - 1;
}

constexpr bool has_infinity(DType dtype) {
  return is_floating(dtype) && dtype != DType::float8_e4m3fn;
}

/// std::abs, for kernels too.
OGIVE_PORTABLE double absolute(double x) {
  return bit_cast<double>(bit_cast<std::uint64_t>(x) & ~(std::uint64_t{1} << 63U));
}

template <class Real>
OGIVE_PORTABLE bool is_finite(Real x) {
  return x >= -largest<Real> && x <= largest<Real>;
}

/// What code that is shared with kernels takes on the host, in place of a Group's functions.
struct HostMath {
  static OGIVE_PORTABLE double fma(double a, double b, double c) { return std::fma(a, b, c); }
  static double sqrt(double x) { return std::sqrt(x); }
  static OGIVE_PORTABLE double floor(double x) { return std::floor(x); }
};

// Conversions of the narrow floats. They have no branches, so that loops over them vectorise, and no
// arithmetic on denormals, which a device may flush.

OGIVE_PORTABLE float widen(BFloat16 x) {
  return bit_cast<float>(std::uint32_t{x.bits} << 16U);
}

OGIVE_PORTABLE float widen(Float16 x) {
#ifdef OGIVE_PTX
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
  return wide;
#else
  const std::uint32_t magnitude = x.bits & 0x7FFFU;
  const std::uint32_t rebias = magnitude >= 0x7C00U ? 224U : 112U;
  const std::uint32_t normal = (magnitude << 13U) + (rebias << 23U);
  const auto denormal = bit_cast<std::uint32_t>(static_cast<float>(static_cast<int>(magnitude)) * 0x1p-24F);
  return bit_cast<float>((magnitude < 0x400U ? denormal : normal) | ((x.bits & 0x8000U) << 16U));
#endif
}

/// The bits of an e4m3 are those of a float16 that is 256 times smaller, except for its NaN.
OGIVE_PORTABLE float widen_float8(std::uint32_t bits, DType dtype) {
  const bool as_half = dtype == DType::float8_e5m2 || (bits & 0x7FU) == 0x7FU;
  const std::uint32_t half = as_half ? bits << 8U : (bits & 0x80U) << 8U | (bits & 0x7FU) << 7U;
  return widen(Float16{static_cast<std::uint16_t>(half)}) * (as_half ? 1.0F : 256.0F);
}

/// Rounds to nearest, ties to even.
template <class Half>
OGIVE_PORTABLE Half narrow(float x) {
#if (defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800) || (defined(OGIVE_PTX) && __SYCL_CUDA_ARCH__ >= 800)
  std::uint16_t rounded;
  if constexpr (std::is_same_v<Half, BFloat16>) {
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(rounded) : "f"(x));
  } else {
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(rounded) : "f"(x));
  }
  return {rounded};
#else
  const auto bits = bit_cast<std::uint32_t>(x);
  const std::uint32_t magnitude = bits & 0x7FFFFFFFU;
  std::uint32_t result = 0;
  if constexpr (std::is_same_v<Half, BFloat16>) {
    result = magnitude > 0x7F800000U ? 0x7FC0U : (magnitude + 0x7FFFU + ((magnitude >> 16U) & 1U)) >> 16U;
  } else {
    // Adding 0.5 leaves the value in units of 2^-24, rounded, in the low bits.
    const std::uint32_t denormal = bit_cast<std::uint32_t>(bit_cast<float>(magnitude) + 0.5F) - 0x3F000000U;
    const std::uint32_t normal = (magnitude - (112U << 23U) + 0xFFFU + ((magnitude >> 13U) & 1U)) >> 13U;
    result = magnitude < (113U << 23U) ? denormal : lesser(normal, 0x7C00U);
    result = magnitude > 0x7F800000U ? 0x7E00U : result;
  }
  return {static_cast<std::uint16_t>(result | ((bits >> 16U) & 0x8000U))};
#endif
}

}  // namespace ogive::detail
