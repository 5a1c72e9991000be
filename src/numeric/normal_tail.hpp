#pragma once

// The standard normal's mass above r >= 0 is p(t) * exp(-r^2 / 2) / (r + pivot), with t = (r - pivot) / (r +
// pivot). The polynomial p is a Chebyshev fit with a relative error below 3e-15.

#include "ogive/detail/portable.hpp"

namespace ogive::detail {

inline constexpr double normal_tail_pivot = 5;
inline constexpr int normal_tail_terms = 21;

/// Highest power first.
OGIVE_PORTABLE constexpr double normal_tail_coefficient(int i) {
  constexpr double fit[normal_tail_terms] = {
      4.893876376677775e-09,  -2.3948756736933795e-09, -5.687829725021772e-08, 2.9969135774253774e-08,
      4.19183420379753e-07,   -3.237523738009274e-07,  -2.756885573934124e-06, 3.972287036596351e-06,
      1.6674427061861796e-05, -4.975903004942792e-05,  -5.937339969592919e-05, 0.0005448979884650668,
      -0.0007978698843647533, -0.0029933765808550935,  0.020795066857037213,   -0.0691186387253096,
      0.1650203661671546,     -0.31353315667038606,    0.4953056159700343,     -0.6653825028900713,
      0.769193049750063};
  return fit[i];
}

}  // namespace ogive::detail
