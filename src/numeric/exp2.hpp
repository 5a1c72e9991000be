#pragma once

// Constants for computing 2^x. The polynomial approximates 2^f for |f| <= 0.5: a minimax fit with a relative
// error below 3e-6 in float32, and a Chebyshev fit below 4e-16 in float64.

#include <type_traits>

#include "numeric/floats.hpp"
#include "ogive/detail/portable.hpp"

namespace ogive::detail {

template <class Real>
inline constexpr int exp2_terms = std::is_same_v<Real, float> ? 5 : 11;

/// Highest power first.
template <class Real>
OGIVE_PORTABLE constexpr Real exp2_coefficient(int i) {
  // NOLINTBEGIN(modernize-use-std-numbers)
  if constexpr (std::is_same_v<Real, float>) {
    constexpr float fit[] = {0.009570102F, 0.055917863F, 0.24024744F, 0.6931218F, 0.9999993F};
    return fit[i];
  } else {
    constexpr double fit[] = {7.074194562613105e-09,
                              1.020869083593037e-07,
                              1.3215432534254118e-06,
                              1.5252657257186041e-05,
                              0.00015403530463727982,
                              0.0013333558230170627,
                              0.009618129107587253,
                              0.05550410866444768,
                              0.24022650695910158,
                              0.69314718055995,
                              1.0};
    return fit[i];
  }
  // NOLINTEND(modernize-use-std-numbers)
}

/// Adding this to x rounds x to an integer, and leaves the biased exponent of 2^x in the low bits.
template <class Real>
inline constexpr Real exp2_shifter =
    static_cast<Real>((BitsOf<Real>{3} << (mantissa_bits<Real> - 1)) + exponent_bias<Real>);

}  // namespace ogive::detail
