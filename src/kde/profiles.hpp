#pragma once

// The kernels' profiles for single numbers, on the host or in a GPU kernel. Math is a GPU's Group, or
// cpu::Math.

#include <numbers>
#include <type_traits>

#include "numeric/cosine.hpp"
#include "numeric/floats.hpp"
#include "numeric/normal_tail.hpp"
#include "ogive/kernel.hpp"

namespace ogive::detail {

/// Whether a kernel has compact support: its profile f(r) is zero for r >= 1.
OGIVE_PORTABLE constexpr bool is_compact(Kernel kernel) {
  return kernel != Kernel::gaussian && kernel != Kernel::exponential;
}

/// Calls `visit` with the kernel as a constant, which takes the choice of a formula out of its loops.
template <class Visit>
OGIVE_DEVICE void with_kernel(Kernel kernel, Visit visit) {
  switch (kernel) {
    case Kernel::gaussian: return visit(std::integral_constant<Kernel, Kernel::gaussian>{});
    case Kernel::epanechnikov: return visit(std::integral_constant<Kernel, Kernel::epanechnikov>{});
    case Kernel::tophat: return visit(std::integral_constant<Kernel, Kernel::tophat>{});
    case Kernel::triangular: return visit(std::integral_constant<Kernel, Kernel::triangular>{});
    case Kernel::cosine: return visit(std::integral_constant<Kernel, Kernel::cosine>{});
    default: return visit(std::integral_constant<Kernel, Kernel::exponential>{});
  }
}

template <class Math, class Number>
struct ScalarOps {
  using Real = Number;

  OGIVE_DEVICE Real constant(Real x) const { return x; }
  OGIVE_DEVICE Real fma(Real a, Real b, Real c) const { return Math::fma(a, b, c); }
  /// To a few ulp.
  OGIVE_DEVICE Real sqrt(Real x) const {
#ifdef OGIVE_PTX
    if constexpr (std::is_same_v<Real, float>) {
      asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(x));  // sqrtf has a branch, which keeps terms from overlapping
      return x;
    }
#endif
    return Math::sqrt(x);
  }
  /// NaN if `a` is.
  OGIVE_DEVICE Real min(Real a, Real b) const { return lesser(a, b); }
  OGIVE_DEVICE Real if_less(Real a, Real b, Real then, Real otherwise) const {
    return a < b ? then : otherwise;
  }
  OGIVE_DEVICE Real exp2(Real x) const {
    if constexpr (std::is_same_v<Real, float>) {
      return Math::fast_exp2(x);
    } else {
      return Math::exp(x * ln2<Real>);
    }
  }
};

#include "kde/profile_formulas-inl.hpp"

/// The log-sum-exp ln(e^a + e^b).
template <class Math>
OGIVE_DEVICE double log_add(double a, double b) {
  const double high = greater(a, b);
  const double low = lesser(a, b);
  return low == -infinity<double> ? high : high + Math::log(1 + Math::exp(low - high));
}

}  // namespace ogive::detail
