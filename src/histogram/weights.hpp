#pragma once

// Weights are summed as one of three types: float, double, or the 64 bits of an integer.

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "numeric/elements.hpp"

namespace ogive::detail {

/// The function ((x - centre) * scale)^exponent, in float64, for sums of squares and moments.
struct Power {
  int exponent = 1;  ///< 1 to 3
  double centre = 0;
  double scale = 1;

  OGIVE_PORTABLE double of_centred(double centred) const {
    const double x = centred * scale;
    return exponent == 1 ? x : exponent == 2 ? x * x : x * x * x;
  }

  OGIVE_PORTABLE double read(const std::byte* from, DType dtype, bool swapped) const {
    return of_centred(load_as<double>(from, dtype, swapped, centre));
  }
};

/// Extends a bool or an integer to 64 bits, with its sign if `dtype` is signed.
template <class Bits>
OGIVE_PORTABLE std::uint64_t widen_integer(Bits bits, DType dtype) {
  if (dtype == DType::boolean) return bits != 0 ? 1 : 0;
  return dtype <= DType::int64 ? static_cast<std::uint64_t>(static_cast<std::make_signed_t<Bits>>(bits))
                               : bits;
}

}  // namespace ogive::detail
