#pragma once

#include <type_traits>

#include "ogive/detail/floats.hpp"
#include "ogive/detail/portable.hpp"

namespace ogive::detail {

/// 2^f for |f| <= 0.5 as a polynomial: a minimax fit with a relative error below 3e-6 in float32, and a
/// Chebyshev fit below 2e-14 in float64.
template <class Real>
inline constexpr int exp2_terms = std::is_same_v<Real, float> ? 5 : 10;

/// Highest power first.
template <class Real>
OGIVE_PORTABLE constexpr Real exp2_coefficient(int i) {
  // NOLINTBEGIN(modernize-use-std-numbers)
  if constexpr (std::is_same_v<Real, float>) {
    constexpr float fit[] = {0.009570102F, 0.055917863F, 0.24024744F, 0.6931218F, 0.9999993F};
    return fit[i];
  } else {
    constexpr double fit[] = {1.0205905413765595e-07, 1.325964524488711e-06, 1.5252672924850737e-05,
                              0.0001540343375125101,  0.0013333558200794592, 0.009618129193934313,
                              0.05550410866465167,    0.2402265069564034,    0.6931471805599462,
                              1.0000000000000135};
    return fit[i];
  }
  // NOLINTEND(modernize-use-std-numbers)
}

/// Adding this to x rounds it to a whole number, and leaves the biased exponent of 2^x in the low bits.
template <class Real>
inline constexpr Real exp2_shifter =
    static_cast<Real>((BitsOf<Real>{3} << (mantissa_bits<Real> - 1)) + exponent_bias<Real>);

}  // namespace ogive::detail
