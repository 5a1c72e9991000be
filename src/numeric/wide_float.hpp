#pragma once

#include <cmath>
#include <compare>
#include <cstdint>

#include "system/int128.hpp"

namespace ogive::detail {

/// A positive float with a 128-bit mantissa, for logarithmic edges. It uses only integer arithmetic, so
/// unlike std::pow it gives the same bits on every machine.
struct WideFloat {
  using Bits = UInt128;
  static constexpr int point = 127;
  static constexpr Bits one = Bits{1} << point;

  std::int64_t exponent = 0;
  Bits mantissa = one;  ///< in [1, 2)

  static WideFloat of(double value) {
    const int exponent = std::ilogb(value);
    return {exponent, Bits{static_cast<std::uint64_t>(std::scalbn(value, 63 - exponent))} << 64};
  }

  double rounded() const {
    const std::uint64_t inexact = static_cast<std::uint64_t>(mantissa) != 0 ? 1 : 0;
    const auto top = static_cast<double>(static_cast<std::uint64_t>(mantissa >> 64) | inexact);
    return std::scalbn(top, static_cast<int>(exponent - 63));
  }

  friend std::strong_ordering operator<=>(const WideFloat&, const WideFloat&) = default;

  /// Rounded down, by less than 2^-124 of the product.
  friend WideFloat operator*(const WideFloat& a, const WideFloat& b) {
    const auto high = [](Bits bits) { return bits >> 64; };
    const auto low = [](Bits bits) { return static_cast<std::uint64_t>(bits); };
    const Bits half = high(a.mantissa) * high(b.mantissa) + high(high(a.mantissa) * low(b.mantissa)) +
                      high(low(a.mantissa) * high(b.mantissa));
    const std::int64_t power = a.exponent + b.exponent;
    return half >= one ? WideFloat{power + 1, half} : WideFloat{power, half << 1};
  }
};

inline WideFloat power(WideFloat base, std::int64_t n) {
  WideFloat result;
  for (; n > 0; n /= 2, base = base * base) {
    if (n % 2 == 1) result = result * base;
  }
  return result;
}

/// (hi / lo)^(1 / steps), found by bisection, one bit at a time.
inline WideFloat common_ratio(double lo, double hi, std::int64_t steps) {
  WideFloat ratio;
  const auto keep_unless_too_large = [&](const WideFloat& trial) {
    if (WideFloat::of(lo) * power(trial, steps) <= WideFloat::of(hi)) ratio = trial;
  };
  // The ratio of two float64 values is below 2^4096.
  for (std::int64_t bit = 2048; bit > 0; bit /= 2) keep_unless_too_large({ratio.exponent + bit});
  for (WideFloat::Bits bit = WideFloat::one >> 1; bit > 0; bit = bit >> 1) {
    keep_unless_too_large({ratio.exponent, ratio.mantissa + bit});
  }
  return ratio;
}

}  // namespace ogive::detail
