// The point stages on the CPU. Whitening takes a block of points at a time, one point to a SIMD lane. Its
// loops are compiled for each Highway target and auto-vectorised, so it shares its arithmetic with the GPU.
// That arithmetic limits its speed: eleven operations for each element of the matrix.

#include <cstring>
#include <vector>

#include "kde/cpu/operations.hpp"
#include "kde/point_stages.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kde/cpu/simd_point_stages.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ogive::cpu::HWY_NAMESPACE {
using detail::DoubleDouble;
using detail::Whitening;

constexpr std::int64_t block = 32;

struct Column {
  double high[block];
  double low[block];
};

HWY_INLINE void read_column(const Whitening& job, std::int64_t first, std::int64_t count, std::int64_t j,
                            Column& column) {
  const auto put = [&](std::int64_t i, DoubleDouble value) {
    column.high[i] = value.high;
    column.low[i] = value.low;
  };
  const auto centre_all = [&]<class Real>(Real) {
    double values[block] = {};
    for (std::int64_t i = 0; i < count; ++i)
      values[i] = *reinterpret_cast<const Real*>(job.from.at(first + i, j));
    const DoubleDouble centre = job.centre[j];
    for (std::int64_t i = 0; i < block; ++i) put(i, Whitening::centred(values[i], centre));
  };
  if (job.from.holds<double>()) return centre_all(0.0);
  if (job.from.holds<float>()) return centre_all(0.0F);
  for (std::int64_t i = 0; i < block; ++i) put(i, i < count ? job.read(first + i, j) : DoubleDouble{0, 0});
}

/// `scratch` holds a Column for each dimension, or one Column if the matrix is diagonal.
void whiten(const Whitening& job, std::int64_t begin, std::int64_t end, double* scratch) {
  auto* columns = reinterpret_cast<Column*>(scratch);
  const std::int64_t d = job.from.dimensions;
  for (std::int64_t first = begin; first < end; first += block) {
    const std::int64_t count = std::min(block, end - first);
    for (std::int64_t row = 0; row < d; ++row) {
      const std::int64_t skipped = job.first_column(row);
      read_column(job, first, count, row, columns[row - skipped]);
      Column sums{};
      for (std::int64_t j = skipped; j <= row; ++j) {
        const DoubleDouble entry = job.entry(row, j);
        const Column& column = columns[j - skipped];
        for (std::int64_t i = 0; i < block; ++i) {
          const DoubleDouble sum =
              DoubleDouble{sums.high[i], sums.low[i]}.plus_product({column.high[i], column.low[i]}, entry);
          sums.high[i] = sum.high;
          sums.low[i] = sum.low;
        }
      }
      for (std::int64_t i = 0; i < count; ++i) job.to[(first + i) * d + row] = sums.high[i] + sums.low[i];
    }
  }
}

}  // namespace ogive::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ogive::cpu {

HWY_EXPORT(whiten);

namespace {

void run_step(const detail::Clear& step, const Resources& /*resources*/) {
  std::memset(step.memory, 0, step.bytes);
}

void run_step(const detail::Whitening& step, const Resources& resources) {
  const std::int64_t columns = step.diagonal ? 1 : step.from.dimensions;
  const std::int64_t per_worker = 2 * HWY_NAMESPACE::block * columns;
  const int workers = resources.workers_for(8 * step.tasks() * columns);
  std::vector<double> scratch(workers * per_worker);
  for_each_piece(0, step.from.count, workers, [&](std::int64_t begin, std::int64_t end, int worker) {
    HWY_DYNAMIC_DISPATCH(whiten)(step, begin, end, &scratch[worker * per_worker]);
  });
}

void run_step(const auto& step, const Resources& resources) {
  run_tasks(step, resources);
}

}  // namespace

void run(const detail::PointStage& stage, const Resources& resources) {
  std::visit([&](const auto& step) { run_step(step, resources); }, stage.step);
}

}  // namespace ogive::cpu
#endif
