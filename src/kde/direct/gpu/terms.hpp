#pragma once

// How a work-item of KdeSum adds its terms, as a running log-sum-exp. A term is height * 2^(shift - rate *
// exponent); direct/job.hpp defines the heights and exponents. If a step's sum is too large, the shift is
// lowered and only that step is redone, so far tails need no second pass. A NaN distance gives a NaN sum.

#include "kde/direct/gpu/scaled_sum.hpp"
#include "kde/profiles.hpp"
#include "numeric/floats.hpp"
#include "ogive/gpu/work_group.hpp"

namespace ogive::gpu {

template <class Group, class Real, int Queries>
struct KdeTerms {
  /// A new shift puts the largest term near 2^-headroom. It is kept until a step's sum exceeds too_large.
  static constexpr Real headroom = 48;
  static constexpr Real too_large = 0x1p48;

  ScaledSum<Real> (&totals)[Queries];
  Real rate;
  Real recent[Queries];  ///< the sums over the current tile, scaled by the shifts of `totals`

  OGIVE_DEVICE Real term(int q, Real exponent) const {
    return kernel_exp2<Group>(Group::fma(exponent, -rate, totals[q].shift));
  }

  /// Adds a step whose heights are all 1.
  template <int Samples>
  OGIVE_DEVICE void add_exponents(const Real (&exponents)[Queries][Samples]) {
    add_step<Samples>([&](int q, int s) { return exponents[q][s]; }, [](int, int) { return Real{1}; });
  }

  /// Adds a step of any kernel. `values` holds squared distances, and is overwritten.
  template <int Samples>
  OGIVE_DEVICE void add_kernel(Kernel kernel, Real stretch, Real (&values)[Queries][Samples],
                               const Pack<Real, Samples>& penalties) {
    const auto change = [&](auto to) {
      OGIVE_UNROLL
      for (int q = 0; q < Queries; ++q) {
        OGIVE_UNROLL
        for (int s = 0; s < Samples; ++s) values[q][s] = to(values[q][s], penalties.values[s]);
      }
    };
    if (!detail::is_compact(kernel)) {
      if (kernel == Kernel::exponential) change([](Real square, Real) { return Group::sqrt(square); });
      change([&](Real distance, Real penalty) { return Group::fma(distance, stretch, penalty); });
      return add_exponents(values);
    }

    bool outside = true;
    change([&](Real square, Real) {
      outside &= square * stretch >= 1;
      return square * stretch;
    });
    if (outside) return;
    detail::with_kernel(kernel, [&](auto known) {
      constexpr Kernel which = decltype(known)::value;
      if constexpr (detail::is_compact(which))
        change([](Real square, Real) {
          return detail::compact_height(detail::ScalarOps<Group, Real>{}, which, square);
        });
    });
    add_step<Samples>(
        [&](int q, int s) { return values[q][s] > 0 ? penalties.values[s] : detail::infinity<Real>; },
        [&](int q, int s) { return values[q][s]; });
  }

  /// Adds a step's sums to `recent`. A sum that is too large is recomputed with a shift that suits the step's
  /// least exponent. For that, `each_term(query, visit)` must call `visit(exponent, height)` for each term.
  template <class EachTerm>
  OGIVE_DEVICE void accept(Real (&sums)[Queries], EachTerm each_term) {
    bool overflow = false;
    OGIVE_UNROLL
    for (const Real sum : sums) overflow |= sum > too_large;
    if (overflow) {
      OGIVE_UNROLL
      for (int q = 0; q < Queries; ++q) {
        if (!(sums[q] > too_large)) continue;
        Real least = detail::infinity<Real>;
        each_term(q, [&](Real exponent, Real) { least = detail::lesser(least, exponent); });
        recent[q] *=
            totals[q].lower_shift(detail::lesser(totals[q].shift, Group::floor(least * rate) - headroom));
        sums[q] = 0;
        each_term(q, [&](Real exponent, Real height) { sums[q] += height * term(q, exponent); });
        // At so large a shift, its rounding could overflow a term. The nearest term alone meets the bound.
        if (totals[q].shift > 4 / detail::epsilon<Real>) sums[q] = 1;
      }
    }
    OGIVE_UNROLL
    for (int q = 0; q < Queries; ++q) recent[q] += sums[q];
  }

  template <int Samples, class Exponent, class Height>
  OGIVE_DEVICE void add_step(Exponent exponent, Height height) {
    Real sums[Queries];
    OGIVE_UNROLL
    for (int q = 0; q < Queries; ++q) {
      sums[q] = height(q, 0) * term(q, exponent(q, 0));
      OGIVE_UNROLL
      for (int s = 1; s < Samples; ++s) sums[q] += height(q, s) * term(q, exponent(q, s));
    }
    accept(sums, [&](int q, auto visit) {
      OGIVE_UNROLL
      for (int s = 0; s < Samples; ++s) visit(exponent(q, s), height(q, s));
    });
  }
};

}  // namespace ogive::gpu
