// The register tile of a blocked matrix product, for whitening and for distances. Compiled for each Highway
// target.

#if defined(OGIVE_CPU_SIMD_PRODUCT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OGIVE_CPU_SIMD_PRODUCT_INL
#undef OGIVE_CPU_SIMD_PRODUCT_INL
#else
#define OGIVE_CPU_SIMD_PRODUCT_INL
#endif

#include <hwy/highway.h>

#include <cstddef>

#include "kde/triangular.hpp"

HWY_BEFORE_NAMESPACE();
namespace ogive::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Multiplies product_rows rows of `left` by two vectors' worth of columns of `right`, over `depth` terms.
/// Stores the result in `to`, or adds it. `to` has the pitch of `right`, and both are aligned.
template <std::size_t Pitch, class D, class Real>
HWY_INLINE void multiply_tile(D d, const Real* HWY_RESTRICT left, std::size_t left_pitch,
                              const Real* HWY_RESTRICT right, std::size_t depth, bool adds,
                              Real* HWY_RESTRICT to) {
  constexpr std::size_t rows = detail::product_rows;
  const std::size_t lanes = hn::Lanes(d);
  hn::Vec<D> sums[rows][2];
  for (auto& row : sums) row[0] = row[1] = hn::Zero(d);
  HWY_UNROLL(4)
  for (std::size_t k = 0; k < depth; ++k) {
    const auto first = hn::Load(d, right + k * Pitch);
    const auto second = hn::Load(d, right + k * Pitch + lanes);
    for (std::size_t i = 0; i < rows; ++i) {
      const auto factor = hn::Set(d, left[i * left_pitch + k]);
      sums[i][0] = hn::MulAdd(factor, first, sums[i][0]);
      sums[i][1] = hn::MulAdd(factor, second, sums[i][1]);
    }
  }
  for (std::size_t i = 0; i < rows; ++i) {
    for (std::size_t half = 0; half < 2; ++half) {
      Real* at = to + i * Pitch + half * lanes;
      hn::Store(adds ? hn::Add(sums[i][half], hn::Load(d, at)) : sums[i][half], d, at);
    }
  }
}

}  // namespace ogive::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
