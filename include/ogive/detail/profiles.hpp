#pragma once

#include <numbers>

#include "ogive/detail/floats.hpp"
#include "ogive/kernel.hpp"

namespace ogive::detail {

/// Whether a kernel is zero from r = 1 on.
OGIVE_PORTABLE constexpr bool is_compact(Kernel kernel) {
  return kernel != Kernel::gaussian && kernel != Kernel::exponential;
}

/// ln f(r), for the f that kernel.hpp gives and `square` = r^2. Math is a Group, or cpu::Math.
template <class Math>
OGIVE_DEVICE double log_profile(Kernel kernel, double square) {
  if (is_compact(kernel) && !(square < 1)) return -infinity<double>;
  switch (kernel) {
    case Kernel::gaussian: return -square / 2;
    case Kernel::exponential: return -Math::sqrt(square);
    case Kernel::tophat: return 0;
    case Kernel::epanechnikov: return Math::log(1 - square);
    case Kernel::triangular: return Math::log(1 - Math::sqrt(square));
    default: return Math::log(Math::sin((1 - Math::sqrt(square)) * (std::numbers::pi / 2)));
  }
}

/// ln(e^a + e^b).
template <class Math>
OGIVE_DEVICE double log_add(double a, double b) {
  const double high = greater(a, b);
  const double low = lesser(a, b);
  return low == -infinity<double> ? high : high + Math::log(1 + Math::exp(low - high));
}

}  // namespace ogive::detail
