#pragma once

// Converts an edge to its threshold: the key of the smallest value of the samples' type that is at or above
// the edge. Kernels then compare exactly in the samples' type, whatever the type of the edges. Only integer
// arithmetic is used, so the result is the same on every device, with or without float64 or denormals.

#include <cstddef>
#include <cstdint>

#include "numeric/elements.hpp"
#include "numeric/keys.hpp"

namespace ogive::detail {

/// A value of any real dtype, held exactly as mantissa * 2^(exponent - 63), with the mantissa's top bit set.
struct Binary {
  static constexpr int zero_exponent = -4096;
  static constexpr int infinite_exponent = 4096;

  bool nan = false;
  bool negative = false;  ///< never for zero
  int exponent = zero_exponent;
  std::uint64_t mantissa = 0;

  /// magnitude * 2^scale.
  OGIVE_PORTABLE static Binary of(bool below_zero, std::uint64_t magnitude, int scale = 0) {
    if (magnitude == 0) return {};
    const int width = bit_width(magnitude);
    return {false, below_zero, scale + width - 1, magnitude << (64 - width)};
  }

  OGIVE_PORTABLE bool operator<(const Binary& other) const {
    if (negative != other.negative) return negative;
    if (exponent != other.exponent) return (exponent < other.exponent) != negative;
    return mantissa != other.mantissa && (mantissa < other.mantissa) != negative;
  }
};

/// The bit layout of a real dtype, which decodes that dtype's values.
struct Format {
  int bits = 0;
  int fraction_bits = 0;  ///< zero for an integer
  bool is_signed = false;
  bool has_nat = false;
  bool infinite = false;

  static Format of(DType dtype) {
    return {dtype == DType::boolean ? 1 : 8 * size_of(dtype), fraction_bits_of(dtype),
            is_signed_integer(dtype), dtype == DType::time64, has_infinity(dtype)};
  }

  OGIVE_PORTABLE std::uint64_t sign() const { return std::uint64_t{1} << (bits - 1); }
  OGIVE_PORTABLE std::uint64_t all_bits() const { return sign() - 1 + sign(); }
  /// For a float: the bits of its greatest value, which is infinity if it has one.
  OGIVE_PORTABLE std::uint64_t top_bits() const {
    return sign() - (infinite ? std::uint64_t{1} << fraction_bits : 2);
  }
  /// For a float: the exponent of the smallest normal number.
  OGIVE_PORTABLE int min_exponent() const { return 2 - (1 << (bits - fraction_bits - 2)); }

  OGIVE_PORTABLE Binary decode(std::uint64_t word) const {
    const bool negative = (word & sign()) != 0;
    if (fraction_bits == 0) {
      if (has_nat && word == sign()) return {true};
      return is_signed && negative ? Binary::of(true, (0 - word) & all_bits()) : Binary::of(false, word);
    }
    const std::uint64_t magnitude = word & (sign() - 1);
    if (magnitude > top_bits()) return {true};
    if (infinite && magnitude == top_bits()) return Binary::of(negative, 1, Binary::infinite_exponent);
    const int above_least = greater(static_cast<int>(magnitude >> fraction_bits) - 1, 0);
    return Binary::of(negative, magnitude - (static_cast<std::uint64_t>(above_least) << fraction_bits),
                      min_exponent() + above_least - fraction_bits);
  }

  OGIVE_PORTABLE Binary read(const std::byte* from, bool swapped) const {
    switch (bits) {
      case 1: return Binary::of(false, load<std::uint8_t>(from, false) != 0 ? 1 : 0);
      case 8: return decode(load<std::uint8_t>(from, false));
      case 16: return decode(load<std::uint16_t>(from, swapped));
      case 32: return decode(load<std::uint32_t>(from, swapped));
      default: return decode(load<std::uint64_t>(from, swapped));
    }
  }
};

/// A threshold's key. None exists for an edge above the type's largest value.
struct Threshold {
  bool exists;
  std::uint64_t key;
};

/// The magnitude of `x` in units of 2^unit, rounded toward zero. There must be fewer than 2^64 units.
struct Truncated {
  OGIVE_PORTABLE Truncated(const Binary& x, int unit) {
    const int dropped = 63 - x.exponent + unit;
    units = dropped < 64 ? x.mantissa >> dropped : 0;
    exact = (dropped < 64 ? units << dropped : 0) == x.mantissa;
  }

  /// Whether the threshold is the next value above the truncated one. For `beyond`, see `threshold`.
  OGIVE_PORTABLE bool steps_up(const Binary& x, bool beyond) const { return exact ? beyond : !x.negative; }

  std::uint64_t units;
  bool exact;
};

OGIVE_PORTABLE Threshold integer_threshold(const Format& format, const Binary& edge, bool beyond) {
  const std::uint64_t zero = format.is_signed ? format.sign() : 0;
  const std::uint64_t first = format.has_nat ? 1 : 0;
  if (edge.exponent > 63) return {edge.negative, first};
  const Truncated whole(edge, 0);
  const std::uint64_t step = whole.steps_up(edge, beyond) ? 1 : 0;
  if (edge.negative && whole.units > zero - first) return {true, first};
  if (!edge.negative && whole.units > format.all_bits() - zero) return {false, 0};
  const std::uint64_t key = edge.negative ? zero - whole.units : zero + whole.units;
  return {step == 0 || key != format.all_bits(), key + step};
}

OGIVE_PORTABLE Threshold float_threshold(const Format& format, const Binary& edge, bool beyond) {
  const int above_least = greater(edge.exponent - format.min_exponent(), 0);
  Truncated near(edge, format.min_exponent() + above_least - format.fraction_bits);
  const std::uint64_t greatest_finite = format.top_bits() - (format.infinite ? 1 : 0);
  near.units += static_cast<std::uint64_t>(above_least) << format.fraction_bits;
  if (edge.exponent > 2 - format.min_exponent() || near.units > greatest_finite) {
    near.exact = format.infinite && edge.exponent == Binary::infinite_exponent;
    near.units = near.exact ? format.top_bits() : greatest_finite;
  }
  // Zero has two keys. The threshold of an edge at zero is -0, and the next value above zero follows +0.
  const bool step = near.steps_up(edge, beyond);
  const std::uint64_t plus_zero = format.all_bits() - format.top_bits();
  const bool below_zero = near.units == 0 ? !step : edge.negative;
  const std::uint64_t key = below_zero ? plus_zero - 1 - near.units : plus_zero + near.units;
  return {!step || key != format.all_bits(), key + (step ? 1 : 0)};
}

/// The format in which samples of `dtype` are compared with thresholds: 16-bit floats become float32.
inline Format located_format(DType dtype) {
  return Format::of(is_floating(dtype) && size_of(dtype) == 2 ? DType::float32 : dtype);
}

/// The threshold of `edge`. With `beyond`, the smallest value strictly above it, which ends a closed bin.
OGIVE_PORTABLE Threshold threshold(const Format& format, const Binary& edge, bool beyond) {
  return format.fraction_bits == 0 ? integer_threshold(format, edge, beyond)
                                   : float_threshold(format, edge, beyond);
}

}  // namespace ogive::detail
