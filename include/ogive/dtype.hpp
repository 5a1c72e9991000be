#pragma once

#include <bit>
#include <complex>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "ogive/detail/export.hpp"

namespace ogive {

/// The type of an array's elements.
enum class DType : std::uint8_t {
  boolean,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
  time64,  ///< datetime64 or timedelta64: int64 ticks, whose lowest value is NaT and is treated as NaN
  complex64,
  complex128,
  float8_e4m3fn,  ///< an 8-bit float with no infinities, whose greatest value is 448
  float8_e5m2,    ///< the upper byte of a float16
};

/// Storage for the element types that C++20 lacks.
struct Float16 {
  std::uint16_t bits;
};
struct BFloat16 {
  std::uint16_t bits;
};
struct Float8E4M3 {
  std::uint8_t bits;
};
struct Float8E5M2 {
  std::uint8_t bits;
};
struct Time64 {
  std::int64_t ticks;
};

OGIVE_EXPORT std::string_view name(DType dtype);

/// Bytes per element.
OGIVE_EXPORT int size_of(DType dtype);

constexpr bool is_floating(DType dtype) {
  return (dtype >= DType::float16 && dtype <= DType::float64) || dtype >= DType::float8_e4m3fn;
}

namespace detail {

inline constexpr int dtype_count = static_cast<int>(DType::float8_e5m2) + 1;

constexpr bool is_complex(DType dtype) {
  return dtype == DType::complex64 || dtype == DType::complex128;
}

constexpr bool is_signed_integer(DType dtype) {
  return (dtype >= DType::int8 && dtype <= DType::int64) || dtype == DType::time64;
}

template <class T>
consteval DType find_dtype() {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::boolean;
  } else if constexpr (std::is_integral_v<T>) {
    const DType narrowest = std::is_signed_v<T> ? DType::int8 : DType::uint8;
    return static_cast<DType>(static_cast<int>(narrowest) + std::countr_zero(sizeof(T)));
  } else if constexpr (std::is_same_v<T, Float16>) {
    return DType::float16;
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return DType::bfloat16;
  } else if constexpr (std::is_same_v<T, Float8E4M3>) {
    return DType::float8_e4m3fn;
  } else if constexpr (std::is_same_v<T, Float8E5M2>) {
    return DType::float8_e5m2;
  } else if constexpr (std::is_same_v<T, float>) {
    return DType::float32;
  } else if constexpr (std::is_same_v<T, double>) {
    return DType::float64;
  } else if constexpr (std::is_same_v<T, Time64>) {
    return DType::time64;
  } else if constexpr (std::is_same_v<T, std::complex<float>>) {
    return DType::complex64;
  } else {
    static_assert(std::is_same_v<T, std::complex<double>>, "Ogive has no dtype for this element type");
    return DType::complex128;
  }
}

}  // namespace detail

/// The DType of a C++ element type.
template <class T>
inline constexpr DType dtype_of = detail::find_dtype<std::remove_cv_t<T>>();

}  // namespace ogive
