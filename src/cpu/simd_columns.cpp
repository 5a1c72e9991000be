// Turns points of a few coordinates into one row for each. With few queries this is most of a direct KDE.
// Limited by memory.

#include "cpu/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd_columns.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ogive::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr std::size_t prefetch_bytes = 4096;
constexpr std::size_t line_bytes = 64;

template <class Real>
void split_columns_of(const Real* HWY_RESTRICT points, std::size_t count, std::size_t dimensions,
                      Real* HWY_RESTRICT rows, std::size_t pitch) {
  const hn::ScalableTag<Real> d;
  const std::size_t lanes = hn::Lanes(d);
  std::size_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    const Real* from = points + i * dimensions;
    for (std::size_t at = 0; at < lanes * dimensions * sizeof(Real); at += line_bytes)
      __builtin_prefetch(reinterpret_cast<const char*>(from) + at + prefetch_bytes);
    auto x = hn::Zero(d);
    auto y = x;
    auto z = x;
    auto w = x;
    if (dimensions == 2) {
      hn::LoadInterleaved2(d, from, x, y);
    } else if (dimensions == 3) {
      hn::LoadInterleaved3(d, from, x, y, z);
    } else if (dimensions == 4) {
      hn::LoadInterleaved4(d, from, x, y, z, w);
    } else {
      for (std::size_t j = 0; j < dimensions; ++j) {
        for (std::size_t k = 0; k < lanes; ++k) rows[j * pitch + i + k] = from[k * dimensions + j];
      }
      continue;
    }
    hn::StoreU(x, d, rows + i);
    hn::StoreU(y, d, rows + pitch + i);
    if (dimensions > 2) hn::StoreU(z, d, rows + 2 * pitch + i);
    if (dimensions > 3) hn::StoreU(w, d, rows + 3 * pitch + i);
  }
  for (; i < count; ++i) {
    for (std::size_t j = 0; j < dimensions; ++j) rows[j * pitch + i] = points[i * dimensions + j];
  }
}

void split_columns(DType dtype, const void* points, std::size_t count, std::size_t dimensions, void* rows,
                   std::size_t pitch) {
  if (dtype == DType::float32) {
    split_columns_of(static_cast<const float*>(points), count, dimensions, static_cast<float*>(rows), pitch);
  } else {
    split_columns_of(static_cast<const double*>(points), count, dimensions, static_cast<double*>(rows),
                     pitch);
  }
}

}  // namespace ogive::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ogive::cpu {

HWY_EXPORT(split_columns);

void simd_split_columns(DType dtype, const void* points, std::size_t count, std::size_t dimensions,
                        void* rows, std::size_t pitch) {
  HWY_DYNAMIC_DISPATCH(split_columns)(dtype, points, count, dimensions, rows, pitch);
}

}  // namespace ogive::cpu
#endif
