#pragma once

// Exact sums in a superaccumulator: a fixed-point number made of signed limbs, where limb k counts units of
// 2^(32 k) times the smallest positive value of the weights' type. Limbs are wider than 32 bits, so carries
// can be deferred, and integer addition makes the order irrelevant. Only the last step rounds, in integer
// arithmetic, so every device gives the same bits.

#include <cstdint>
#include <type_traits>

#include "numeric/floats.hpp"
#include "numeric/thresholds.hpp"
#include "ogive/detail/portable.hpp"

namespace ogive::detail {

inline constexpr int limb_bits = 32;

/// Flags for non-finite weights, to be or-ed together. As in IEEE addition, the two infinities give NaN.
enum Special : std::uint8_t { plus_infinity = 1, minus_infinity = 2, not_a_number = 3 };

/// One weight in fixed point: `low` units of `limb` plus `high` units of the next. Both are within +-2^56.
struct Term {
  static constexpr int no_limb = 1 << 20;  ///< the limb of a non-finite weight, whose units are zero

  int limb;
  std::int64_t low;
  std::int64_t high;
  unsigned special;

  OGIVE_PORTABLE bool is_zero() const { return (low | high) == 0; }
};

/// The layout of the superaccumulator for weights summed as Weight: float, double or uint64_t.
template <class Weight>
struct Limbs {
  static constexpr bool floating = std::is_floating_point_v<Weight>;
  using Bits = BitsOf<Weight>;

  /// The exponent of limb 0's unit.
  static constexpr int unit = floating ? 1 - exponent_bias<Weight> - mantissa_bits<Weight> : 0;
  /// The number of limbs at which a term can start, and the number of limbs that one term can cover.
  static constexpr int starts = floating ? 2 * exponent_bias<Weight> / limb_bits + 1 : 1;
  static constexpr int reach = std::is_same_v<Weight, double> ? 3 : 2;

  /// Converts a weight's bits to a term. `is_signed` matters only for integers.
  OGIVE_PORTABLE static Term split(Bits bits, bool is_signed) {
    constexpr std::uint64_t low_bits = 0xFFFFFFFF;
    if constexpr (floating) {
      constexpr Bits hidden = Bits{1} << mantissa_bits<Weight>;
      const bool negative = static_cast<std::make_signed_t<Bits>>(bits) < 0;
      const auto field = static_cast<int>(static_cast<Bits>(bits << 1U) >> (mantissa_bits<Weight> + 1));
      const Bits fraction = bits & (hidden - 1);
      const bool finite = field <= 2 * exponent_bias<Weight>;
      const auto magnitude = static_cast<std::make_signed_t<Bits>>(!finite      ? 0
                                                                   : field != 0 ? fraction | hidden
                                                                                : fraction);
      const std::int64_t mantissa = negative ? -magnitude : magnitude;
      const auto position = static_cast<unsigned>(greater(field, 1) - 1);
      const unsigned shift = position % limb_bits;
      const std::int64_t low = mantissa << shift;
      const Special special = fraction != 0 ? not_a_number : negative ? minus_infinity : plus_infinity;
      return {finite ? static_cast<int>(position / limb_bits) : Term::no_limb,
              reach == 2 ? low : low & std::int64_t{low_bits},
              reach == 2 ? 0 : mantissa >> (limb_bits - shift), finite ? 0U : unsigned{special}};
    } else {
      const std::int64_t high = is_signed ? static_cast<std::int64_t>(bits) >> limb_bits
                                          : static_cast<std::int64_t>(bits >> limb_bits);
      return {0, static_cast<std::int64_t>(bits & low_bits), high, 0};
    }
  }
};

/// The range [begin, end) of limbs at which a set of terms start. Empty by default; `+` widens it.
struct LimbSpan {
  int begin = INT32_MAX;
  int end = 0;

  OGIVE_PORTABLE bool empty() const { return begin >= end; }
  OGIVE_PORTABLE int size() const { return empty() ? 0 : end - begin; }
  OGIVE_PORTABLE LimbSpan operator+(LimbSpan other) const {
    return {lesser(begin, other.begin), greater(end, other.end)};
  }
  OGIVE_PORTABLE LimbSpan operator+(const Term& term) const {
    return term.is_zero() ? *this : *this + LimbSpan{term.limb, term.limb + 1};
  }
};

/// The sum of `limb(k) * 2^(unit + 32 k)`, cut to its top 64 bits. The lowest of them is a sticky bit.
template <class Limb>
OGIVE_PORTABLE Binary sum_of_limbs(int count, int unit, Limb limb) {
  decltype(limb(0)) carry = 0;
  for (int k = 0; k < count; ++k) carry = (carry + limb(k)) >> limb_bits;
  const bool negative = carry < 0;

  // Slide a window of three 32-bit digits up the magnitude, and keep it at the highest non-zero digit.
  struct Window {
    std::uint64_t high;
    std::uint32_t low;
    std::uint32_t below;
    int top;
  };
  Window recent{0, 0, 0, 0};
  Window kept = recent;
  carry = 0;
  for (int k = 0; k < count || carry != 0; ++k) {
    if (k < count) carry += negative ? -limb(k) : limb(k);
    const std::uint64_t digit = static_cast<std::uint32_t>(carry);
    carry >>= limb_bits;
    recent = Window{digit << 32U | recent.high >> 32U, static_cast<std::uint32_t>(recent.high),
                    recent.below | recent.low, k};
    if (digit != 0) kept = recent;
  }
  if (kept.high == 0) return {};
  const int shift = 64 - bit_width(kept.high);
  const std::uint64_t mantissa = kept.high << shift | std::uint64_t{kept.low} >> (limb_bits - shift);
  const bool inexact = (kept.low << shift | kept.below) != 0;
  return {false, negative, unit + limb_bits * kept.top + limb_bits - 1 - shift, mantissa | (inexact ? 1 : 0)};
}

/// Rounds to nearest, ties to even. `sum` must be a multiple of the smallest positive Real.
template <class Real>
OGIVE_PORTABLE Real nearest(const Binary& sum, unsigned specials) {
  using Bits = BitsOf<Real>;
  constexpr std::uint64_t infinite = std::uint64_t{2 * exponent_bias<Real> + 1} << mantissa_bits<Real>;
  constexpr std::uint64_t half = std::uint64_t{1} << 63U;
  std::uint64_t magnitude = 0;
  if (specials != 0) {
    magnitude = specials == not_a_number ? infinite | infinite >> 1U : infinite;
  } else if (sum.mantissa != 0) {
    const int biased = sum.exponent + exponent_bias<Real> - 1;
    const int dropped = 63 - mantissa_bits<Real> + greater(-biased, 0);
    const std::uint64_t units = sum.mantissa >> dropped;
    const bool up = (sum.mantissa << (64 - dropped) | (units & 1U)) > half;
    const auto exponent = static_cast<std::uint64_t>(clamp(biased, 0, 2 * exponent_bias<Real>));
    magnitude = lesser((exponent << mantissa_bits<Real>)+units + (up ? 1 : 0), std::uint64_t{infinite});
  }
  const bool negative = specials != 0 ? specials == minus_infinity : sum.negative;
  return bit_cast<Real>(static_cast<Bits>(magnitude | (negative ? half >> (64 - 8 * sizeof(Real)) : 0)));
}

/// `nearest` for a number of any size.
OGIVE_PORTABLE double rounded(Binary number, unsigned specials = 0) {
  constexpr int least = Limbs<double>::unit;
  constexpr std::uint64_t one = std::uint64_t{1} << 63U;
  if (number.exponent < least) {
    number.mantissa = number.exponent == least - 1 && number.mantissa > one ? one : 0;
    number.exponent = least;
  }
  return nearest<double>(number, specials);
}

/// Rounds a sum and stores it in `total`, or adds it. Returns false if an integer total overflows.
template <class Total>
OGIVE_PORTABLE bool put_total(const Binary& sum, unsigned specials, bool accumulate, Total& total) {
  if constexpr (std::is_floating_point_v<Total>) {
    const auto rounded = nearest<Total>(sum, specials);
    const Total result = accumulate ? total + rounded : rounded;
    total = result <= infinity<Total> ? result : nearest<Total>(sum, not_a_number);  // one NaN on all devices
    return true;
  } else {
    if (sum.exponent > 63) return false;
    constexpr std::uint64_t zero = std::is_signed_v<Total> ? std::uint64_t{1} << 63U : 0;
    const std::uint64_t key = (accumulate ? static_cast<std::uint64_t>(total) : 0) ^ zero;
    const std::uint64_t magnitude = sum.mantissa != 0 ? sum.mantissa >> (63 - sum.exponent) : 0;
    total = static_cast<Total>((sum.negative ? key - magnitude : key + magnitude) ^ zero);
    return magnitude <= (sum.negative ? key : ~key);
  }
}

}  // namespace ogive::detail
