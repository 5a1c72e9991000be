// The distribution stages on the CPU. The sums over pairs have a sample in each SIMD lane. A task copies a
// block of its chunk's samples into padded rows, and adds them to a tile of queries. Limited by the FMA
// units.

#include <algorithm>
#include <vector>

#include "kde/cpu/operations.hpp"
#include "kde/distribution/stages.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kde/distribution/cpu/simd_stages.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

#include "kde/cpu/simd_profiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ogive::cpu::HWY_NAMESPACE {

using Tag = hn::CappedTag<double, 8>;

constexpr std::int64_t block = 128;
/// The rows of a block beside its coordinates.
constexpr std::int64_t extra_rows = 4;

/// Sets a row to `value(i)` for the samples from `first` on. The padding repeats the last one, unless it is
/// `zeroed`.
template <class Value>
HWY_INLINE void fill_row(double* row, std::int64_t first, std::int64_t count, bool zeroed, Value value) {
  for (std::int64_t i = 0; i < count; ++i) row[i] = value(first + i);
  std::fill(row + count, row + block, zeroed ? 0 : row[count - 1]);
}

void add_gradients(const detail::SumGradients& stage, std::int64_t chunk, std::int64_t first,
                   std::int64_t count, std::int64_t first_query, std::int64_t end_query, double* rows) {
  const Tag d;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(d));
  const detail::WhitenedPoints samples = stage.pairs.samples;
  double* stretches = rows + samples.dimensions * block;
  double* factors = stretches + block;
  double* log2_weights = factors + block;
  double* slopes = log2_weights + block;
  for (std::int64_t j = 0; j < samples.dimensions; ++j)
    fill_row(rows + j * block, first, count, false, [&](std::int64_t i) { return samples.point(i)[j]; });
  fill_row(stretches, first, count, false,
           [&](std::int64_t i) { return samples.stretch(i) * samples.scale * samples.scale; });
  fill_row(factors, first, count, true, [&](std::int64_t i) { return stage.factor(i); });
  fill_row(log2_weights, first, count, false, [&](std::int64_t i) { return stage.log2_weight(i); });
  const Kernel kernel = stage.pairs.kernel;
  for (std::int64_t index = first_query; index < end_query; ++index) {
    const double* query = stage.pairs.queries.point(index);
    const auto offset = [&](std::int64_t j, std::int64_t i) HWY_ATTR {
      return hn::Sub(hn::LoadU(d, rows + j * block + i), hn::Set(d, query[j]));
    };
    const auto log2_sum = hn::Set(d, stage.log_sums[index] / detail::ln2<double>);
    for (std::int64_t i = 0; i < count; i += lanes) {
      auto square = hn::Zero(d);
      for (std::int64_t j = 0; j < samples.dimensions; ++j)
        square = hn::MulAdd(offset(j, i), offset(j, i), square);
      const auto slope = slope_over_r(VectorOps<Tag>{}, kernel, hn::Mul(square, hn::LoadU(d, stretches + i)),
                                      hn::Sub(hn::LoadU(d, log2_weights + i), log2_sum));
      hn::StoreU(hn::Mul(slope, hn::LoadU(d, factors + i)), d, slopes + i);
    }
    for (std::int64_t j = 0; j < samples.dimensions; ++j) {
      auto sum = hn::Zero(d);
      for (std::int64_t i = 0; i < count; i += lanes)
        sum = hn::MulAdd(hn::LoadU(d, slopes + i), offset(j, i), sum);
      stage.pairs.sum_at(chunk, index, j) += hn::GetLane(hn::SumOfLanes(d, sum));
    }
  }
}

void add_shares(const detail::SumShares& stage, std::int64_t chunk, std::int64_t first, std::int64_t count,
                std::int64_t first_query, std::int64_t end_query, double* rows) {
  const Tag d;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(d));
  const detail::WhitenedPoints samples = stage.pairs.samples;
  double* scales = rows + block;
  double* weights = scales + block;
  fill_row(rows, first, count, false, [&](std::int64_t i) { return samples.points[i]; });
  fill_row(scales, first, count, false,
           [&](std::int64_t i) { return stage.sign * samples.scale * std::sqrt(samples.stretch(i)); });
  fill_row(weights, first, count, true, [&](std::int64_t i) { return samples.weight(i); });
  const Kernel kernel = stage.pairs.kernel;
  for (std::int64_t index = first_query; index < end_query; ++index) {
    const auto query = hn::Set(d, stage.pairs.queries.points[index]);
    auto sum = hn::Zero(d);
    for (std::int64_t i = 0; i < count; i += lanes) {
      const auto r = hn::Mul(hn::Sub(query, hn::LoadU(d, rows + i)), hn::LoadU(d, scales + i));
      sum = hn::MulAdd(mass_below(VectorOps<Tag>{}, kernel, r), hn::LoadU(d, weights + i), sum);
    }
    stage.pairs.sum_at(chunk, index, 0) += hn::GetLane(hn::SumOfLanes(d, sum));
  }
}

}  // namespace ogive::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ogive::cpu {

HWY_EXPORT(add_gradients);
HWY_EXPORT(add_shares);

namespace {

template <class Step, class AddBlock>
void sum_pairs(const Step& step, AddBlock add_block, const Resources& resources) {
  constexpr std::int64_t tile = 64;
  constexpr std::int64_t block = HWY_NAMESPACE::block;
  const detail::PairSums& pairs = step.pairs;
  const std::int64_t d = pairs.samples.dimensions;
  const std::int64_t tiles = detail::ceil_div(pairs.queries.count, tile);
  const int workers = resources.workers_for(pairs.samples.count * pairs.queries.count * (d + 4));
  const std::int64_t per_worker = (d + HWY_NAMESPACE::extra_rows) * block;
  std::vector<double> rows(workers * per_worker);
  std::fill_n(pairs.sums, pairs.tasks() * d, 0.0);
  parallel_for(pairs.chunks.count() * tiles, workers, [&](std::int64_t task, int worker) {
    const std::int64_t chunk = task / tiles;
    const std::int64_t query = task % tiles * tile;
    for_each_block(pairs.chunks.begin(chunk), pairs.chunks.end(chunk), block,
                   [&](std::int64_t first, std::int64_t count) {
                     stop_if_asked();
                     add_block(step, chunk, first, count, query, std::min(query + tile, pairs.queries.count),
                               &rows[worker * per_worker]);
                   });
  });
}

}  // namespace

void run(const detail::DistributionStage& stage, const Resources& resources) {
  std::visit(
      [&]<class Step>(const Step& step) {
        if constexpr (std::is_same_v<Step, detail::SumGradients>) {
          sum_pairs(step, HWY_DYNAMIC_DISPATCH(add_gradients), resources);
        } else if constexpr (std::is_same_v<Step, detail::SumShares>) {
          sum_pairs(step, HWY_DYNAMIC_DISPATCH(add_shares), resources);
        } else if constexpr (std::is_same_v<Step, detail::DrawPoints>) {
          const std::int64_t d = step.samples.dimensions;
          run_tasks(step, resources, d * (128 + (step.diagonal ? 0 : d)));
        } else {
          run_tasks(step, resources);
        }
      },
      stage.step);
}

}  // namespace ogive::cpu
#endif
