// Each kernel's profile f(r), its slope and its integral, for numbers and for SIMD vectors alike. A function
// that takes vectors must be compiled for their instruction set, so this file has no include guard:
// profiles.hpp and cpu/simd_profiles-inl.hpp each include it in their own namespace, with their own Ops.
//
// Ops has the type Real, and the functions constant, fma, sqrt, min, if_less and exp2.

/// cos(pi r / 2) / (1 - r^2), for r^2 up to 1.
template <class Ops, class V>
OGIVE_DEVICE V cosine_series(Ops ops, V square) {
  using Real = typename Ops::Real;
  V sum = ops.constant(detail::cosine_coefficient<Real>(0));
  OGIVE_UNROLL
  for (int i = 1; i < detail::cosine_terms<Real>; ++i)
    sum = ops.fma(sum, square, ops.constant(detail::cosine_coefficient<Real>(i)));
  return sum;
}

/// f(r) of a compact kernel, from r^2.
template <class Ops, class V>
OGIVE_DEVICE V compact_height(Ops ops, Kernel kernel, V square) {
  const V one = ops.constant(1);
  square = ops.min(square, one);
  const V fall = one - (kernel == Kernel::triangular ? ops.sqrt(square) : square);
  if (kernel == Kernel::tophat) return ops.if_less(square, one, one, fall);
  return kernel == Kernel::cosine ? fall * cosine_series(ops, square) : fall;
}

/// log2 f(r) of the Gaussian or the exponential kernel, from r^2.
template <class Ops, class V>
OGIVE_DEVICE V log2_height(Ops ops, Kernel kernel, V square) {
  constexpr auto log2e = std::numbers::log2e_v<typename Ops::Real>;
  return kernel == Kernel::gaussian ? square * ops.constant(-log2e / 2)
                                    : ops.sqrt(square) * ops.constant(-log2e);
}

/// f(r), from r^2.
template <class Ops, class V>
OGIVE_DEVICE V height(Ops ops, Kernel kernel, V square) {
  return detail::is_compact(kernel) ? compact_height(ops, kernel, square)
                                    : ops.exp2(log2_height(ops, kernel, square));
}

/// -f'(r) / r * `slope`, from r^2. For the Gaussian and the exponential kernel, `slope` must include f(r). It
/// is 0 at the tip of a cone, and from the end of a support on.
template <class Ops, class V>
OGIVE_DEVICE V scaled_slope(Ops ops, Kernel kernel, V square, V slope) {
  using Real = typename Ops::Real;
  const V zero = ops.constant(0);
  const V one = ops.constant(1);
  if (kernel == Kernel::tophat) return zero;
  if (kernel == Kernel::exponential || kernel == Kernel::triangular)
    slope = ops.if_less(zero, square, slope / ops.sqrt(square), zero);
  if (kernel == Kernel::epanechnikov) slope = slope + slope;
  if (kernel == Kernel::cosine) {
    V series = ops.constant(detail::cosine_coefficient<Real>(0));
    V derivative = zero;
    OGIVE_UNROLL
    for (int i = 1; i < detail::cosine_terms<Real>; ++i) {
      derivative = ops.fma(derivative, square, series);
      series = ops.fma(series, square, ops.constant(detail::cosine_coefficient<Real>(i)));
    }
    slope = (slope + slope) * ops.fma(square - one, derivative, series);
  }
  return detail::is_compact(kernel) ? ops.if_less(square, one, slope, zero) : slope;
}

/// -f'(r) / r * 2^`log2_factor`, from r^2.
template <class Ops, class V>
OGIVE_DEVICE V slope_over_r(Ops ops, Kernel kernel, V square, V log2_factor) {
  if (!detail::is_compact(kernel)) log2_factor = log2_factor + log2_height(ops, kernel, square);
  const V most = ops.constant(detail::exponent_bias<typename Ops::Real> - 23);
  return scaled_slope(ops, kernel, square, ops.exp2(ops.min(log2_factor, most)));
}

/// In one dimension, the share of a kernel's mass that lies above r, for r >= 0.
template <class Ops, class V>
OGIVE_DEVICE V mass_above(Ops ops, Kernel kernel, V r) {
  const V one = ops.constant(1);
  const V half = ops.constant(0.5);
  if (kernel == Kernel::exponential) return half * height(ops, kernel, r * r);
  if (kernel == Kernel::gaussian) {
    const V pivot = ops.constant(detail::normal_tail_pivot);
    const V inverse = one / (r + pivot);
    const V t = one - (pivot + pivot) * inverse;
    V sum = ops.constant(detail::normal_tail_coefficient(0));
    OGIVE_UNROLL
    for (int i = 1; i < detail::normal_tail_terms; ++i)
      sum = ops.fma(sum, t, ops.constant(detail::normal_tail_coefficient(i)));
    return sum * inverse * height(ops, kernel, r * r);
  }
  const V rest = one - ops.min(r, one);
  if (kernel == Kernel::tophat) return half * rest;
  if (kernel == Kernel::triangular) return half * rest * rest;
  if (kernel == Kernel::epanechnikov) return ops.constant(0.25) * rest * rest * (ops.constant(3) - rest);
  return half * (one - compact_height(ops, kernel, rest * rest));
}

/// The share below a signed r.
template <class Ops, class V>
OGIVE_DEVICE V mass_below(Ops ops, Kernel kernel, V r) {
  const V zero = ops.constant(0);
  const V tail = mass_above(ops, kernel, zero - ops.min(r, zero - r));
  return ops.if_less(r, zero, tail, ops.constant(1) - tail);
}
