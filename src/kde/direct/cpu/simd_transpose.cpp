// Transposes points of a few dimensions into one row for each dimension. With few queries this takes most of
// a direct sum's time. Limited by memory bandwidth.

#include <array>

#include "kde/direct/cpu/simd_sum.hpp"
#include "runtime/cpu/simd.hpp"
#include "system/intrinsics.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kde/direct/cpu/simd_transpose.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ogive::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr std::size_t prefetch_bytes = 4096;  ///< how far ahead to prefetch

template <class Real>
bool transpose(const Real* HWY_RESTRICT points, std::size_t count, std::size_t dimensions, Real factor,
               Real* HWY_RESTRICT rows, std::size_t pitch) {
  const hn::CappedTag<Real, 16> d;
  const std::size_t lanes = hn::Lanes(d);
  auto finite = hn::FirstN(d, lanes);
  std::size_t i = 0;
  const auto put = [&](std::size_t j, auto column) HWY_ATTR {
    const auto scaled = hn::Mul(column, hn::Set(d, factor));
    finite = hn::And(finite, hn::Le(hn::Abs(scaled), hn::Set(d, detail::largest<Real>)));
    hn::StoreU(scaled, d, rows + j * pitch + i);
  };
  for (; i + lanes <= count; i += lanes) {
    const Real* from = points + i * dimensions;
    for (std::size_t at = 0; at < lanes * dimensions * sizeof(Real); at += cache_line_bytes)
      detail::prefetch(reinterpret_cast<const char*>(from) + at + prefetch_bytes);
    if (dimensions > 4) {
      for (std::size_t j = 0; j < dimensions; ++j) {
        HWY_ALIGN std::array<Real, 16> column;
        for (std::size_t k = 0; k < lanes; ++k) column[k] = from[k * dimensions + j];
        put(j, hn::Load(d, column.data()));
      }
      continue;
    }
    auto x = hn::Zero(d);
    auto y = x;
    auto z = x;
    auto w = x;
    switch (dimensions) {
      case 2: hn::LoadInterleaved2(d, from, x, y); break;
      case 3: hn::LoadInterleaved3(d, from, x, y, z); break;
      default: hn::LoadInterleaved4(d, from, x, y, z, w);
    }
    put(0, x);
    put(1, y);
    if (dimensions > 2) put(2, z);
    if (dimensions > 3) put(3, w);
  }
  bool all_finite = hn::AllTrue(d, finite);
  for (; i < count; ++i) {
    for (std::size_t j = 0; j < dimensions; ++j) {
      rows[j * pitch + i] = points[i * dimensions + j] * factor;
      all_finite = all_finite && detail::is_finite(rows[j * pitch + i]);
    }
  }
  return all_finite;
}

TransposeKernels transpose_kernels() {
  return {transpose<float>, transpose<double>};
}

}  // namespace ogive::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ogive::cpu {

HWY_EXPORT(transpose_kernels);

TransposeKernels best_transpose_kernels() {
  return HWY_DYNAMIC_DISPATCH(transpose_kernels)();
}

}  // namespace ogive::cpu
#endif
