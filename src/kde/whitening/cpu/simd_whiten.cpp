// Whitening on the CPU. It takes a block of points at a time, with a point in each SIMD lane, and multiplies
// them by a few rows of the matrix at a time. Limited by memory in few dimensions, and by the FMA units in
// many.

#include <algorithm>

#include "kde/cpu/operations.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kde/whitening/cpu/simd_whiten.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

#include "kde/cpu/simd_product-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ogive::cpu::HWY_NAMESPACE {
using detail::product_rows;
using detail::SplitNumber;
using detail::Whitening;

constexpr std::int64_t block = 32;

HWY_INLINE void read_column(const Whitening& job, std::int64_t first, std::int64_t count, std::int64_t j,
                            double* HWY_RESTRICT coarse, double* HWY_RESTRICT fine) {
  const auto put = [&](std::int64_t i, SplitNumber value) {
    coarse[i] = value.coarse;
    fine[i] = value.fine;
  };
  const detail::AxisMap axis = job.axes[j];
  const auto centre_all = [&]<class Real>(Real) {
    double values[block];
    for (std::int64_t i = 0; i < count; ++i)
      values[i] = *reinterpret_cast<const Real*>(job.from.at(first + i, j));
    std::fill(values + count, values + block, 0.0);
    for (std::int64_t i = 0; i < block; ++i) put(i, axis.scaled(axis.centred(values[i])));
  };
  if (axis.period == 0 && job.from.holds<double>()) return centre_all(0.0);
  if (axis.period == 0 && job.from.holds<float>()) return centre_all(0.0F);
  for (std::int64_t i = 0; i < block; ++i)
    put(i, i < count ? job.read<Math>(first + i, j) : SplitNumber{0, 0});
}

HWY_INLINE void scale_block(const Whitening& job, std::int64_t first, std::int64_t count) {
  const std::int64_t d = job.from.dimensions;
  for (std::int64_t j = 0; j < d; ++j) {
    double coarse[block];
    double fine[block];
    read_column(job, first, count, j, coarse, fine);
    for (std::int64_t i = 0; i < block; ++i) {
      const SplitNumber product = job.times({coarse[i], fine[i]}, j);
      fine[i] = product.coarse + product.fine;
    }
    for (std::int64_t i = 0; i < count; ++i) job.to[(first + i) * d + j] = fine[i];
  }
}

HWY_INLINE void multiply_block(const Whitening& job, std::int64_t first, std::int64_t count,
                               double* scratch) {
  const hn::CappedTag<double, block / 2> tag;
  const std::int64_t d = job.from.dimensions;
  double* coarse = scratch;
  double* fine = scratch + d * block;
  for (std::int64_t j = 0; j < d; ++j)
    read_column(job, first, count, j, coarse + j * block, fine + j * block);
  if (job.coarse == nullptr) {
    for (std::int64_t i = 0; i < d * block; ++i) fine[i] += coarse[i];
  }
  for (std::int64_t row = 0; row < d; row += product_rows) {
    const std::int64_t end = std::min(d, row + product_rows);
    HWY_ALIGN double sums[product_rows * block];
    for (std::int64_t i = 0; i < count; i += 2 * hn::Lanes(tag)) {
      multiply_tile<block>(tag, job.matrix + row * d, d, fine + i, end, false, sums + i);
      if (job.coarse == nullptr) continue;
      multiply_tile<block>(tag, job.fine + row * d, d, coarse + i, end, true, sums + i);
      multiply_tile<block>(tag, job.coarse + row * d, d, coarse + i, end, true, sums + i);
    }
    for (std::int64_t j = row; j < end; ++j) {
      for (std::int64_t i = 0; i < count; ++i) job.to[(first + i) * d + j] = sums[(j - row) * block + i];
    }
  }
}

/// Unless the matrix is diagonal, `scratch` holds two blocks for each dimension.
void whiten_points(const Whitening& shared, std::int64_t begin, std::int64_t end, double* scratch) {
  const Whitening job = shared;
  for (std::int64_t first = begin; first < end; first += block) {
    const std::int64_t count = std::min(block, end - first);
    job.diagonal ? scale_block(job, first, count) : multiply_block(job, first, count, scratch);
  }
}

}  // namespace ogive::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ogive::cpu {

HWY_EXPORT(whiten_points);

void whiten(const detail::Whitening& stage, const Resources& resources) {
  constexpr std::int64_t block = HWY_NAMESPACE::block;
  constexpr std::int64_t terms_per_poll = std::int64_t{1} << 24;
  const std::int64_t d = stage.from.dimensions;
  const std::int64_t terms = d * (16 + (stage.diagonal ? 0 : d / 4));
  const std::int64_t per_worker = stage.diagonal ? 0 : 2 * block * d;
  const int workers = resources.workers_for(stage.from.count * terms);
  const std::shared_ptr<void> scratch = allocate_cache_aligned(workers * per_worker * sizeof(double));
  for_each_polled(stage.from.count, detail::round_up(1 + terms_per_poll / terms, block), workers,
                  [&](std::int64_t begin, std::int64_t end, int worker) {
                    double* own = static_cast<double*>(scratch.get()) + worker * per_worker;
                    HWY_DYNAMIC_DISPATCH(whiten_points)(stage, begin, end, own);
                  });
}

}  // namespace ogive::cpu
#endif
