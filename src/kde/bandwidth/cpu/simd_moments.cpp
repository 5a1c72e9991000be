// SumProducts with SIMD. A block of rows is centred and transposed into columns. Each column is then
// multiplied with four others at a time, with a row in each lane. Sums are plain within a block, and
// compensated between blocks. Reading the rows limits the speed in few dimensions, and L1 loads do in many.

#include "kde/bandwidth/cpu/simd_moments.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/thread_pool.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kde/bandwidth/cpu/simd_moments.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ogive::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
using detail::DoubleDouble;
using detail::SumProducts;

using Tag = hn::ScalableTag<double>;

HWY_INLINE void read_sqrt_weights(const SumProducts& stage, std::int64_t first, std::int64_t count,
                                  double* roots) {
  std::fill(roots + count, roots + product_block, 0.0);
  if (stage.weights == nullptr) return std::fill(roots, roots + count, 1.0);
  std::copy_n(stage.weights + first, count, roots);
  const Tag tag;
  for (std::size_t i = 0; i < product_block; i += hn::Lanes(tag))
    hn::StoreU(hn::Sqrt(hn::LoadU(tag, roots + i)), tag, roots + i);
}

HWY_INLINE void read_column(const SumProducts& stage, std::int64_t first, std::int64_t count, std::int64_t j,
                            const double* HWY_RESTRICT roots, double* HWY_RESTRICT column) {
  std::fill(column + count, column + product_block, 0.0);
  const auto read_all = [&]<class Real>(Real) {
    const auto* values = reinterpret_cast<const Real*>(stage.samples.at(first, j));
    const std::int64_t step = stage.samples.row_stride / std::int64_t{sizeof(Real)};
    const DoubleDouble centre = stage.centre[j];
    const double scale = stage.scales[j];
    for (std::int64_t i = 0; i < count; ++i)
      column[i] = ((values[i * step] - centre.high) - centre.low) * (roots[i] * scale);
  };
  if (stage.samples.holds<double>()) return read_all(0.0);
  if (stage.samples.holds<float>()) return read_all(0.0F);
  for (std::int64_t i = 0; i < count; ++i) column[i] = stage.z(first + i, j, roots[i]);
}

/// Adds the products of `column` with the first `count` columns of the tile at `others` to `sums`.
HWY_INLINE void add_products(const double* column, const double* others, std::int64_t count,
                             DoubleDouble* sums) {
  static_assert(product_tile == 4);
  const Tag tag;
  auto sum0 = hn::Zero(tag);
  auto sum1 = sum0;
  auto sum2 = sum0;
  auto sum3 = sum0;
  for (std::size_t i = 0; i < product_block; i += hn::Lanes(tag)) {
    const auto z = hn::LoadU(tag, column + i);
    sum0 = hn::MulAdd(z, hn::LoadU(tag, others + i), sum0);
    sum1 = hn::MulAdd(z, hn::LoadU(tag, others + product_block + i), sum1);
    sum2 = hn::MulAdd(z, hn::LoadU(tag, others + 2 * product_block + i), sum2);
    sum3 = hn::MulAdd(z, hn::LoadU(tag, others + 3 * product_block + i), sum3);
  }
  const double totals[] = {hn::GetLane(hn::SumOfLanes(tag, sum0)), hn::GetLane(hn::SumOfLanes(tag, sum1)),
                           hn::GetLane(hn::SumOfLanes(tag, sum2)), hn::GetLane(hn::SumOfLanes(tag, sum3))};
  for (std::int64_t k = 0; k < count; ++k) sums[k] = plus(sums[k], totals[k]);
}

void sum_products(const SumProducts& stage, std::int64_t chunk, double* scratch) {
  const std::int64_t d = stage.samples.dimensions;
  DoubleDouble* sums = stage.sums + chunk * stage.width();
  std::fill_n(sums, stage.width(), DoubleDouble{0, 0});
  double* roots = scratch + d * product_block;
  for (std::int64_t first = stage.chunks.begin(chunk); first < stage.chunks.end(chunk);
       first += product_block) {
    const std::int64_t count = std::min(product_block, stage.chunks.end(chunk) - first);
    if (d > product_block) stop_if_asked();  // a chunk can then take seconds
    read_sqrt_weights(stage, first, count, roots);
    for (std::int64_t j = 0; j < d; ++j)
      read_column(stage, first, count, j, roots, scratch + j * product_block);
    for (std::int64_t k = 0; k <= d; k += product_tile) {
      for (std::int64_t j = k; j <= d; ++j) {
        add_products(scratch + j * product_block, scratch + k * product_block,
                     std::min(product_tile, j + 1 - k), sums + SumProducts::index(j, k));
      }
    }
  }
}

}  // namespace ogive::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ogive::cpu {

HWY_EXPORT(sum_products);

void simd_sum_products(const detail::SumProducts& stage, std::int64_t chunk, double* scratch) {
  HWY_DYNAMIC_DISPATCH(sum_products)(stage, chunk, scratch);
}

}  // namespace ogive::cpu
#endif
