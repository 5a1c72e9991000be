// SIMD forms of the profiles f(r), for the direct sum and the tree. Compiled for each Highway target.

#if defined(OGIVE_CPU_SIMD_PROFILES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OGIVE_CPU_SIMD_PROFILES_INL
#undef OGIVE_CPU_SIMD_PROFILES_INL
#else
#define OGIVE_CPU_SIMD_PROFILES_INL
#endif

#include <hwy/highway.h>

#include "numeric/cosine.hpp"
#include "numeric/exp2.hpp"
#include "ogive/kernel.hpp"

HWY_BEFORE_NAMESPACE();
namespace ogive::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// 2^fraction by a polynomial, for a fraction from -0.5 to 0.5.
template <class D, class V>
HWY_INLINE V exp2_of_fraction(D d, V fraction) {
  using Real = hn::TFromD<D>;
  V p = hn::Set(d, detail::exp2_coefficient<Real>(0));
  for (int i = 1; i < detail::exp2_terms<Real>; ++i)
    p = hn::MulAdd(p, fraction, hn::Set(d, detail::exp2_coefficient<Real>(i)));
  return p;
}

/// f(r) of a compact kernel, from r^2.
template <class D, class V>
HWY_INLINE V height_of(D d, Kernel kernel, V square) {
  using Real = hn::TFromD<D>;
  const V one = hn::Set(d, 1);
  V height = hn::Sub(one, kernel == Kernel::triangular ? hn::Sqrt(square) : square);
  if (kernel == Kernel::tophat) height = one;
  if (kernel == Kernel::cosine) {
    V p = hn::Set(d, detail::cosine_coefficient<Real>(0));
    for (int i = 1; i < detail::cosine_terms<Real>; ++i)
      p = hn::MulAdd(p, square, hn::Set(d, detail::cosine_coefficient<Real>(i)));
    height = hn::Mul(height, p);
  }
  return hn::IfThenElseZero(hn::Lt(square, one), height);
}

}  // namespace ogive::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
