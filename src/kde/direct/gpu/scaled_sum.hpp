#pragma once

#include <cstdint>
#include <type_traits>

#include "numeric/exp2.hpp"
#include "numeric/floats.hpp"
#include "ogive/gpu/work_group.hpp"

namespace ogive::gpu {

/// 2^k exactly, for an integer k <= 0, or zero below the normal range.
template <class Real>
OGIVE_DEVICE Real power_of_two(Real k) {
  const Real shifted =
      detail::greater(k, static_cast<Real>(-detail::exponent_bias<Real>)) + detail::exp2_shifter<Real>;
  return detail::bit_cast<Real>(detail::bit_cast<detail::BitsOf<Real>>(shifted)
                                << detail::mantissa_bits<Real>);
}

/// 2^x: zero below the normal range, huge above it, and NaN for NaN.
template <class Group, class Real>
OGIVE_DEVICE Real kernel_exp2(Real x) {
  if constexpr (std::is_same_v<Real, float>) {
    return Group::fast_exp2(x);
  } else {
    constexpr Real limit = detail::exponent_bias<Real>;
    x = detail::lesser(detail::greater(x, -limit), limit);
    const Real shifted = x + detail::exp2_shifter<Real>;
    const Real fraction = x - (shifted - detail::exp2_shifter<Real>);
    Real p = detail::exp2_coefficient<Real>(0);
    OGIVE_UNROLL
    for (int i = 1; i < detail::exp2_terms<Real>; ++i)
      p = Group::fma(p, fraction, detail::exp2_coefficient<Real>(i));
    return p *
           detail::bit_cast<Real>(detail::bit_cast<std::uint64_t>(shifted) << detail::mantissa_bits<Real>);
  }
}

/// A compensated sum with its own exponent: (sum + error) * 2^-shift. The shift is an integer, so rescaling
/// is exact. A float32 sum of any length and range stays accurate without float64.
template <class Real>
struct ScaledSum {
  Real shift = detail::largest<Real>;
  Real sum = 0;
  Real error = 0;

  OGIVE_DEVICE void add(Real term) {
    const Real total = sum + term;
    const Real taken = total - sum;
    error += (sum - (total - taken)) + (term - taken);
    sum = total;
  }

  /// Rescales to a shift that is no higher, and returns the factor by which the terms shrink.
  OGIVE_DEVICE Real lower_shift(Real lower) {
    const Real factor = power_of_two(lower - shift);
    *this = {lower, sum * factor, error * factor};
    return factor;
  }

  OGIVE_DEVICE ScaledSum operator+(ScaledSum other) const {
    ScaledSum result = *this;
    result.lower_shift(detail::lesser(shift, other.shift));
    other.lower_shift(result.shift);
    result.error += other.error;
    result.add(other.sum);
    return result;
  }

  /// ln(this / divisor). The powers of two are combined first, since they may nearly cancel.
  template <class Group>
  OGIVE_DEVICE Real log_over(Real divisor) const {
    using Bits = detail::BitsOf<Real>;
    const Real ratio = (sum + error) / divisor;
    if (!(ratio > 0)) return ratio == 0 ? -detail::infinity<Real> : ratio;
    const int exponent = static_cast<int>(detail::bit_cast<Bits>(ratio) >> detail::mantissa_bits<Real>) -
                         detail::exponent_bias<Real>;
    const Real mantissa = detail::bit_cast<Real>(
        detail::bit_cast<Bits>(ratio) - (static_cast<Bits>(exponent) << detail::mantissa_bits<Real>));
    return Group::fma(static_cast<Real>(exponent) - shift, detail::ln2<Real>, Group::log(mantissa));
  }
};

}  // namespace ogive::gpu
