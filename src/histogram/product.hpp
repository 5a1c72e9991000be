#pragma once

// Products of a sample's weight and value, with no rounding. A product of two float64 numbers is exactly the
// sum of two more: the rounded product, and its remainder, which a fused multiply-add gives (Dekker's
// TwoProduct). So a product of three is four terms, each of which is summed as a weight would be.
//
// That needs factors that float64 holds, and products far from overflow and underflow. So a 64-bit integer
// may be cut into halves, and floats may be taken one band of exponents at a time, scaled to near 1.

#include <cstdint>

#include "numeric/floats.hpp"

namespace ogive::detail {

struct Factor {
  /// A band spans this many exponents, and band 0 is centred on 1. It also has zero, infinity and NaN.
  static constexpr int band_bits = 512;

  enum class Piece : std::uint8_t { whole, band, upper_half, lower_half };

  bool is_value = false;  ///< otherwise it is the weight
  Piece piece = Piece::whole;
  std::int8_t band = 0;
  bool remainder = false;  ///< whether the term goes on with the remainder of multiplying by this factor

  OGIVE_PORTABLE static int band_of(std::uint64_t bits) {
    const auto field = static_cast<int>(bits << 1U >> 53U);
    const bool is_ordinary = bits << 1U != 0 && field != 2 * exponent_bias<double> + 1;
    return is_ordinary ? (field + 1 + band_bits / 2) / band_bits - 2 : 0;
  }

  /// The piece of a float64 or a 64-bit integer. Clears `present` if the number has none: multiplying by zero
  /// would not do, since the other factor may be infinite.
  OGIVE_PORTABLE double piece_of(std::uint64_t bits, bool is_signed, bool& present) const {
    if (piece == Piece::band) {
      present = present && band_of(bits) == band;
      const auto root =
          bit_cast<double>(static_cast<std::uint64_t>(exponent_bias<double> - band * band_bits / 2) << 52U);
      return bit_cast<double>(bits) * root * root;
    }
    const bool negative = is_signed && static_cast<std::int64_t>(bits) < 0;
    const std::uint64_t half = (negative ? 0 - bits : bits) &
                               (piece == Piece::lower_half ? 0xFFFFFFFFU : ~std::uint64_t{0xFFFFFFFFU});
    present = present && (half != 0 || bits == 0);
    return negative ? -static_cast<double>(half) : static_cast<double>(half);
  }
};

/// What rounding left out of a * b. It is 0 if the product is not finite.
template <class Math>
OGIVE_DEVICE double remainder_of(double a, double b) {
  const double rest = Math::fma(a, b, -(a * b));
  return is_finite(rest) ? rest : 0;
}

/// One term of an exact product: its first factor, multiplied by each of the others in turn.
struct Product {
  static constexpr int max_factors = 3;

  int count = 0;
  Factor factors[max_factors] = {};

  /// Whether a factor is the same number as the one before it.
  OGIVE_PORTABLE bool repeats(int i) const {
    return i > 0 && factors[i].is_value == factors[i - 1].is_value &&
           factors[i].piece == factors[i - 1].piece;
  }
};

}  // namespace ogive::detail
