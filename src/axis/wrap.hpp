#pragma once

// Brings the samples of a circular axis into its range, on the host or in a kernel. The result is
// x - k (hi - lo) as a real number, rounded down, so it compares with every edge as the true one would.

#include <cstddef>
#include <cstdint>
#include <variant>

#include "numeric/thresholds.hpp"
#include "system/int128.hpp"

namespace ogive {
class Axis;
}

namespace ogive::detail {

/// For integer samples and integer edges. The result is int64, and NaT stays NaT.
struct IntegerWrap {
  Format samples;
  std::int64_t lo;
  std::uint64_t period;
  std::uint64_t lo_remainder;  ///< lo modulo the period

  OGIVE_PORTABLE std::uint64_t remainder(const Binary& x) const {
    const std::uint64_t rest = Truncated(x, 0).units % period;
    return x.negative && rest != 0 ? period - rest : rest;
  }

  template <class Math>
  OGIVE_DEVICE std::uint64_t bits_of(const std::byte* sample, bool swapped) const {
    const Binary x = samples.read(sample, swapped);
    if (x.nan) return missing_bits(DType::time64);
    const std::uint64_t rest = remainder(x);
    return static_cast<std::uint64_t>(lo) + (rest - lo_remainder) + (rest < lo_remainder ? period : 0);
  }
};

/// A 128-bit fixed-point number. Negative ones are in two's complement, but compare as unsigned.
using Fixed = TwoWords<std::uint64_t>;

/// For every other mix of samples and edges. The result is float64, and NaN for an infinity.
struct RealWrap {
  Format samples;
  DType dtype;
  double lo;
  double hi;
  double period;  ///< hi - lo is exactly period + period_rest
  double period_rest;
  // The same in fixed point. Both limits are whole multiples of 2^unit.
  int unit;
  Fixed start;
  Fixed length;
  Fixed start_remainder;  ///< start modulo the length

  struct RoundedSum {
    double sum;
    double error;
  };

  /// Knuth's TwoSum.
  OGIVE_PORTABLE static RoundedSum two_sum(double a, double b) {
    const double sum = a + b;
    const double from_b = sum - a;
    return {sum, (a - (sum - from_b)) + (b - from_b)};
  }

  OGIVE_PORTABLE static double sum_rounded_down(double a, double b) {
    const auto [sum, error] = two_sum(a, b);
    const std::int64_t down = sum < 0 ? 1 : -1;
    return bit_cast<double>(bit_cast<std::int64_t>(sum) + (error < 0 ? down : 0));
  }

  OGIVE_PORTABLE static double power_of_two(int exponent) {
    const int field = exponent + exponent_bias<double>;
    return bit_cast<double>(field > 0 ? static_cast<std::uint64_t>(field) << mantissa_bits<double>
                                      : std::uint64_t{1} << (mantissa_bits<double> - 1 + field));
  }

  /// The usual way, with no branch. Returns NaN where float64 arithmetic could not keep every bit. Products
  /// are written as fma, so that no compiler fuses them with the additions.
  template <class Math>
  OGIVE_DEVICE double in_floats(double x) const {
    const double turns = Math::floor((x - lo) / period);
    const double major = Math::fma(turns, period, 0.0);
    const double minor = Math::fma(turns, period_rest, 0.0);
    const RoundedSum near = two_sum(x, -major);
    const RoundedSum first = two_sum(near.error, Math::fma(-turns, period, major));
    const RoundedSum rest = two_sum(first.sum, -minor);
    const double wrapped = sum_rounded_down(near.sum, rest.sum);
    const double lost =
        absolute(first.error) + absolute(rest.error) + absolute(Math::fma(-turns, period_rest, minor));
    // A larger x may be an integer that has been rounded.
    const double exact = lost == 0 && absolute(x) < 0x1p53 ? wrapped : hi;
    return exact >= lo && exact < hi ? exact : bit_cast<double>(missing_bits(DType::float64));
  }

  /// (magnitude * 2^shift) modulo the length, by long division.
  OGIVE_PORTABLE Fixed remainder(std::uint64_t magnitude, int shift) const {
    Fixed rest = 0;
    for (int bit = bit_width(magnitude) - 1; bit >= -shift; --bit) {
      rest = rest + rest + (bit >= 0 ? magnitude >> bit & 1U : 0);
      if (rest >= length) rest -= length;
    }
    return rest;
  }

  /// (a - b) modulo the length, where neither is above it and one is below.
  OGIVE_PORTABLE Fixed difference(Fixed a, Fixed b) const { return a < b ? a - b + length : a - b; }

  /// The sure way, for any sample.
  OGIVE_PORTABLE double in_fixed_point(const Binary& x) const {
    if (x.nan || x.exponent == Binary::infinite_exponent)
      return bit_cast<double>(missing_bits(DType::float64));
    // Split x into whole units and a fraction of one, both with its sign.
    const int shift = x.exponent - 63 - unit;
    const std::uint64_t whole = shift >= 0 ? x.mantissa : Truncated(x, unit).units;
    const std::uint64_t below = shift >= 0 ? 0 : x.mantissa - (whole == 0 ? 0 : whole << -shift);
    const double fraction = below == 0 ? 0 : static_cast<double>(below) * 0x1p-63 * power_of_two(x.exponent);
    const std::uint64_t borrow = x.negative && below != 0 ? 1 : 0;

    Fixed rest = remainder(whole, greater(shift, 0));
    if (x.negative) rest = difference({}, rest + borrow);
    Fixed floor = start + difference(rest, start_remainder);

    // Keep the top 53 bits. If that drops any, the fraction cannot matter either.
    int dropped = 0;
    const std::uint64_t sign = floor.high >> 63U != 0 ? ~std::uint64_t{0} : 0;
    for (; floor.high != sign || (floor.low ^ sign) >> 53U != 0; ++dropped)
      floor = floor >> 1 | Fixed{sign} << 127;
    const auto units = static_cast<double>(static_cast<std::int64_t>(floor.low + (dropped > 0 ? 0 : borrow)));
    const double multiple = units * power_of_two(unit + dropped);
    return dropped > 0 ? multiple : sum_rounded_down(multiple, x.negative ? -fraction : fraction);
  }

  template <class Math>
  OGIVE_DEVICE std::uint64_t bits_of(const std::byte* sample, bool swapped) const {
    const double usual = in_floats<Math>(load_as<double>(sample, dtype, swapped));
    return bit_cast<std::uint64_t>(is_finite(usual) ? usual : in_fixed_point(samples.read(sample, swapped)));
  }
};

using Wrap = std::variant<IntegerWrap, RealWrap>;

/// The wrap of a circular axis for samples of `dtype`. Refuses edges for which it could not be exact.
Wrap wrap_for(const Axis& axis, DType dtype);

/// The dtype of samples of `dtype` once they are wrapped.
inline DType wrapped_dtype(const Wrap& wrap, DType dtype) {
  if (std::holds_alternative<RealWrap>(wrap)) return DType::float64;
  return dtype == DType::time64 ? dtype : DType::int64;
}

}  // namespace ogive::detail
