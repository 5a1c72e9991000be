// The kernels' profiles for SIMD vectors. Compiled for each Highway target.

#if defined(OGIVE_CPU_SIMD_PROFILES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OGIVE_CPU_SIMD_PROFILES_INL
#undef OGIVE_CPU_SIMD_PROFILES_INL
#else
#define OGIVE_CPU_SIMD_PROFILES_INL
#endif

#include <hwy/highway.h>

#include "kde/profiles.hpp"
#include "numeric/exp2.hpp"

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

/// sum + 2^(rate * x), with no rounding of that product. It must be from -exponent_bias, which adds zero, to
/// exponent_bias.
template <class D, class V>
HWY_INLINE V add_exp2(D d, V x, V rate, V sum) {
  using Real = hn::TFromD<D>;
  const V shifter = hn::Set(d, detail::exp2_shifter<Real>);
  const V shifted = hn::MulAdd(x, rate, shifter);
  const V fraction = hn::MulAdd(x, rate, hn::Sub(shifter, shifted));
  const auto power =
      hn::ShiftLeft<detail::mantissa_bits<Real>>(hn::BitCast(hn::RebindToUnsigned<D>(), shifted));
  return hn::MulAdd(exp2_of_fraction(d, fraction), hn::BitCast(d, power), sum);
}

template <class D>
struct VectorOps {
  using Real = hn::TFromD<D>;
  using V = hn::Vec<D>;

  HWY_INLINE V constant(Real x) const { return hn::Set(D(), x); }
  HWY_INLINE V fma(V a, V b, V c) const { return hn::MulAdd(a, b, c); }
  HWY_INLINE V sqrt(V x) const { return hn::Sqrt(x); }
  HWY_INLINE V min(V a, V b) const { return hn::Min(a, b); }
  HWY_INLINE V if_less(V a, V b, V then, V otherwise) const {
    return hn::IfThenElse(hn::Lt(a, b), then, otherwise);
  }
  /// Zero below the normal range.
  HWY_INLINE V exp2(V x) const {
    return add_exp2(D(), hn::Max(x, constant(-detail::exponent_bias<Real>)), constant(1), constant(0));
  }
};

#include "kde/profile_formulas-inl.hpp"

}  // namespace ogive::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
