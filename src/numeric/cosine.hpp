#pragma once

// The cosine kernel as a power series: cos(pi r / 2) / (1 - r^2) in powers of r^2, accurate to rounding for r
// <= 1. Dividing out the root at r = 1 keeps the computed kernel positive up to the end of its support.

#include <type_traits>

#include "ogive/detail/portable.hpp"

namespace ogive::detail {

template <class Real>
inline constexpr int cosine_terms = std::is_same_v<Real, float> ? 6 : 10;

/// Highest power first.
template <class Real>
OGIVE_PORTABLE constexpr Real cosine_coefficient(int i) {
  constexpr Real series[] = {-3.419461019595456e-15, 5.26020559053867e-13,
                             -6.513361059074086e-11, 6.321469473201112e-09,
                             -4.64766008408616e-07,  2.473727636465199e-05,
                             -0.0008945229984747746, 0.019968957764878188,
                             -0.23370055013616983,   1.0};
  return series[cosine_terms<double> - cosine_terms<Real> + i];
}

}  // namespace ogive::detail
