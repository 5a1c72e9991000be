#pragma once

// Reads and writes array elements of any strides, alignment and byte order, on the host or in a kernel.

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "numeric/floats.hpp"
#include "ogive/detail/portable.hpp"
#include "ogive/dtype.hpp"

namespace ogive::detail {

/// An array as a flat sequence of elements, with dimensions merged where they can be.
struct Elements {
  static constexpr int max_rank = 16;

  std::byte* data = nullptr;
  std::int64_t size = 0;
  int width = 1;
  bool swapped = false;
  bool aligned = true;  ///< every element's address is a multiple of its width
  int rank = 1;
  std::int64_t extents[max_rank] = {};  ///< innermost first
  std::int64_t strides[max_rank] = {};

  /// Whether it can be used as a plain C array.
  OGIVE_PORTABLE bool dense() const { return rank == 1 && strides[0] == width && aligned && !swapped; }

  /// How many bytes an element is from the first.
  OGIVE_PORTABLE std::int64_t offset(std::int64_t index) const {
    std::int64_t bytes = 0;
    for (int i = 0; i + 1 < rank; ++i) {
      bytes += index % extents[i] * strides[i];
      index /= extents[i];
    }
    return bytes + index * strides[rank - 1];
  }
  OGIVE_PORTABLE std::byte* at(std::int64_t index) const { return data + offset(index); }
};

template <class Bits>
OGIVE_PORTABLE Bits swap_bytes(Bits bits) {
  Bits result = 0;
  OGIVE_UNROLL
  for (unsigned i = 0; i < sizeof(Bits); ++i) {
    result = static_cast<Bits>((result << 8U) | ((bits >> (8 * i)) & 0xFFU));
  }
  return result;
}

/// Reads a T at any alignment.
template <class T>
OGIVE_PORTABLE T load(const std::byte* from, bool swapped) {
  BitsOf<T> bits;
  copy_bytes(&bits, from, sizeof bits);
  return bit_cast<T>(swapped ? swap_bytes(bits) : bits);
}

template <class Bits>
OGIVE_PORTABLE void store(std::byte* to, Bits bits, bool swapped) {
  if (swapped) bits = swap_bytes(bits);
  copy_bytes(to, &bits, sizeof bits);
}

/// Sets element `index` of an aligned array to the low `width` bytes of `bits`.
OGIVE_PORTABLE void store_bits(std::byte* array, std::int64_t index, int width, std::uint64_t bits) {
  switch (width) {
    case 1: reinterpret_cast<std::uint8_t*>(array)[index] = static_cast<std::uint8_t>(bits); break;
    case 2: reinterpret_cast<std::uint16_t*>(array)[index] = static_cast<std::uint16_t>(bits); break;
    case 4: reinterpret_cast<std::uint32_t*>(array)[index] = static_cast<std::uint32_t>(bits); break;
    default: reinterpret_cast<std::uint64_t*>(array)[index] = bits;
  }
}

/// Sets element `index` of an aligned array of float32 or float64.
OGIVE_PORTABLE void store_real(std::byte* array, std::int64_t index, int width, double value) {
  store_bits(
      array, index, width,
      width == 4 ? bit_cast<std::uint32_t>(static_cast<float>(value)) : bit_cast<std::uint64_t>(value));
}

/// The bits of a dtype's NaN or NaT, or 0 if it has none.
OGIVE_PORTABLE std::uint64_t missing_bits(DType dtype) {
  switch (dtype) {
    case DType::float8_e4m3fn:
    case DType::float8_e5m2: return 0x7F;
    case DType::float16: return 0x7E00;
    case DType::bfloat16: return 0x7FC0;
    case DType::float32: return 0x7FC00000;
    case DType::float64: return std::uint64_t{0x7FF8} << 48U;
    case DType::time64: return std::uint64_t{1} << 63U;
    default: return 0;
  }
}

/// Extends a bool or an integer to 64 bits, with its sign if `dtype` is signed.
template <class Bits>
OGIVE_PORTABLE std::uint64_t widen_integer(Bits bits, DType dtype) {
  if (dtype == DType::boolean) return bits != 0 ? 1 : 0;
  return dtype <= DType::int64 ? static_cast<std::uint64_t>(static_cast<std::make_signed_t<Bits>>(bits))
                               : bits;
}

/// `value - centre` for a 64-bit integer, converted in two halves so that it is not rounded first.
template <class Real, class Integer>
OGIVE_PORTABLE Real centred(Integer value, Real centre) {
  const Integer low = value & 0xFFFFFFFF;
  return (static_cast<Real>(value - low) - centre) + static_cast<Real>(low);
}

/// Reads an element of any real dtype and subtracts `centre`. With Real = float, `dtype` must not be float64:
/// that version has no float64 instructions, so that it runs on devices without them.
template <class Real>
OGIVE_PORTABLE Real load_as(const std::byte* from, DType dtype, bool swapped, Real centre = 0) {
  switch (dtype) {
    case DType::boolean: return (load<std::uint8_t>(from, false) != 0 ? Real{1} : Real{0}) - centre;
    case DType::int8: return static_cast<Real>(load<std::int8_t>(from, false)) - centre;
    case DType::uint8: return static_cast<Real>(load<std::uint8_t>(from, false)) - centre;
    case DType::int16: return static_cast<Real>(load<std::int16_t>(from, swapped)) - centre;
    case DType::uint16: return static_cast<Real>(load<std::uint16_t>(from, swapped)) - centre;
    case DType::int32: return static_cast<Real>(load<std::int32_t>(from, swapped)) - centre;
    case DType::uint32: return static_cast<Real>(load<std::uint32_t>(from, swapped)) - centre;
    case DType::int64: return centred(load<std::int64_t>(from, swapped), centre);
    case DType::uint64: return centred(load<std::uint64_t>(from, swapped), centre);
    case DType::time64: {
      const auto ticks = load<std::int64_t>(from, swapped);
      return ticks == INT64_MIN ? infinity<Real> * 0 : centred(ticks, centre);
    }
    case DType::float8_e4m3fn:
    case DType::float8_e5m2: return widen_float8(load<std::uint8_t>(from, false), dtype) - centre;
    case DType::float16: return widen(load<Float16>(from, swapped)) - centre;
    case DType::bfloat16: return widen(load<BFloat16>(from, swapped)) - centre;
    case DType::float32: return load<float>(from, swapped) - centre;
    default: return load<Real>(from, swapped) - centre;
  }
}

}  // namespace ogive::detail
