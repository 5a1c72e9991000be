#pragma once

#include "numeric/floats.hpp"
#include "ogive/kernel.hpp"

namespace ogive::detail {

/// Whether a kernel has compact support: its profile f(r) is zero for r >= 1.
OGIVE_PORTABLE constexpr bool is_compact(Kernel kernel) {
  return kernel != Kernel::gaussian && kernel != Kernel::exponential;
}

/// The log-sum-exp ln(e^a + e^b). Math is a GPU's Group, or cpu::Math.
template <class Math>
OGIVE_DEVICE double log_add(double a, double b) {
  const double high = greater(a, b);
  const double low = lesser(a, b);
  return low == -infinity<double> ? high : high + Math::log(1 + Math::exp(low - high));
}

}  // namespace ogive::detail
