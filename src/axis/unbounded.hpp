#pragma once

// float64 arithmetic with an unbounded exponent. The results have NumPy's bits, except where NumPy would
// overflow, underflow or first round a 64-bit integer.

#include <cmath>

#include "numeric/exact.hpp"

namespace ogive::detail::unbounded {

/// mantissa * 2^exponent.
struct Split {
  explicit Split(Exact x) { mantissa = static_cast<double>(frexp(x, &exponent)); }

  double mantissa = 0;
  int exponent = 0;
};

inline Exact product(Exact a, Exact b) {
  const Split x(a);
  const Split y(b);
  return ldexp(Exact{x.mantissa * y.mantissa}, x.exponent + y.exponent);
}

inline Exact quotient(Exact a, Exact b) {
  const Split x(a);
  const Split y(b);
  return ldexp(Exact{x.mantissa / y.mantissa}, x.exponent - y.exponent);
}

inline Exact difference(Exact a, Exact b) {
  const auto x = static_cast<double>(a);
  const auto y = static_cast<double>(b);
  return x == a && y == b && std::isfinite(x - y) ? x - y : a - b;
}

}  // namespace ogive::detail::unbounded
