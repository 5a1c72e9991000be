#pragma once

#include <cmath>
#include <cstdint>

#include "numeric/exact.hpp"
#include "ogive/detail/portable.hpp"

namespace ogive::detail {

/// A double-double number: the unevaluated sum high + low.
struct DoubleDouble {
  double high;
  double low;

  /// value + rest, with only 26 significant bits in `high`, so that its product with a small integer is
  /// exact.
  OGIVE_PORTABLE static DoubleDouble halved(double value, double rest) {
    const auto high = bit_cast<double>(bit_cast<std::uint64_t>(value) & ~std::uint64_t{0} << 27U);
    return {high, (value - high) + rest};
  }

  /// a + b exactly, by Knuth's TwoSum.
  OGIVE_PORTABLE static DoubleDouble sum(double a, double b) {
    const double total = a + b;
    const double taken = total - a;
    return {total, (a - (total - taken)) + (b - taken)};
  }
};

/// The nearest float64 to `value`, and the rounding error.
inline DoubleDouble to_double_double(Exact value) {
  const auto high = static_cast<double>(value);
  return {high, std::isfinite(high) ? static_cast<double>(value - high) : 0};
}

}  // namespace ogive::detail
