#include "kde/direct/gpu/strategy.hpp"

#include <algorithm>
#include <bit>

namespace ogive::detail {
namespace {

/// A running sum takes one addition a step, and is compensated once a tile.
constexpr std::uint32_t max_steps = 32;
constexpr std::uint32_t max_tile_samples = 4096;
/// With chunks of 8 to 128 of at most 1,024 dimensions, a float32 squared distance is within its bound.
constexpr std::uint32_t min_chunk = 8;
constexpr std::uint32_t max_chunk = 128;
/// Groups with more pairs times dimensions than this are cut finer, so that the last wave leaves units idle
/// for less time. Measured on an H100.
constexpr double long_work = 4e7;

KdeStep choose_step(const KdeProblem& problem) {
  if (problem.general) return general_step;
  if (problem.queries < 32) return few_queries_step;
  return problem.real_bytes == 4 && problem.dimensions <= max_fused_dimensions ? fused_step
                                                                               : many_queries_step;
}

/// A tiling with as many dimensions in shared memory as fit, and then as many steps. Its chunk may be zero.
gpu::KdeTiling fit_tiling(const KdeProblem& problem, KdeStep step, std::uint32_t size,
                          std::uint32_t query_lanes, std::uint32_t limit) {
  const std::uint32_t room = limit / problem.real_bytes;
  const std::uint32_t pad = 16 / problem.real_bytes;  // keeps the rows of one point in different banks
  const std::uint32_t step_samples = size / query_lanes * step.samples;
  gpu::KdeTiling tiling{};
  tiling.query_lanes = query_lanes;
  tiling.tile_queries = query_lanes * step.queries;
  tiling.query_pitch = round_up(tiling.tile_queries, pad) + pad;
  const std::uint32_t one_step = step_samples + pad;
  const std::uint32_t fitting = room > one_step ? (room - one_step) / (tiling.query_pitch + one_step) : 0;
  tiling.chunk = std::min({fitting, problem.dimensions, max_chunk, size});
  std::uint32_t steps = 1;
  if (tiling.chunk == problem.dimensions) {
    const std::uint32_t samples = (room - tiling.chunk * tiling.query_pitch) / (tiling.chunk + 1) - pad;
    steps = std::clamp(std::min(samples, max_tile_samples) / step_samples, 1U, max_steps);
  } else {
    tiling.chunk = std::bit_floor(tiling.chunk);
  }
  tiling.column_bits = std::bit_width(std::max(tiling.chunk, 1U) - 1);
  tiling.tile_samples = steps * step_samples;
  tiling.sample_pitch = tiling.tile_samples + pad;
  return tiling;
}

}  // namespace

KdeStrategy choose_kde(const KdeProblem& problem, const Tuning& tuning) {
  const std::uint32_t limit = std::min(tuning.limits.shared_bytes, tuning.kde_shared_bytes);
  const KdeStep step = choose_step(problem);
  KdeStrategy strategy{.step = step};
  const auto needed_lanes =
      std::bit_ceil(static_cast<std::uint64_t>(ceil_div(problem.queries, step.queries)));

  // More query lanes share each sample's load, so take the most with which every dimension fits. At an
  // eighth of the group, queries and samples take about equal room, and dimensions go in chunks instead.
  gpu::KdeTiling& tiling = strategy.tiling;
  std::uint32_t size = group_size(tuning);
  for (;; size /= 2) {
    auto lanes = static_cast<std::uint32_t>(std::min<std::uint64_t>(size, needed_lanes));
    tiling = fit_tiling(problem, step, size, lanes, limit);
    while (tiling.chunk < problem.dimensions && lanes > std::max(size / 8, 1U)) {
      tiling = fit_tiling(problem, step, size, lanes /= 2, limit);
    }
    if (tiling.chunk >= std::min(problem.dimensions, min_chunk) || size <= min_chunk) break;
  }

  const std::int64_t query_tiles = std::max<std::int64_t>(1, ceil_div(problem.queries, tiling.tile_queries));
  const std::int64_t sample_tiles = ceil_div(problem.samples, tiling.tile_samples);
  const std::int64_t groups = std::int64_t{tuning.limits.compute_units} * tuning.kde_groups_per_unit;
  const double work =
      static_cast<double>(problem.queries) * static_cast<double>(problem.samples) * problem.dimensions;
  const auto finer =
      static_cast<std::int64_t>(std::clamp(work / static_cast<double>(groups) / long_work, 1.0, 4.0));
  const std::int64_t parts = std::clamp<std::int64_t>(finer * groups / query_tiles, 1, sample_tiles);
  tiling.part_samples = ceil_div(problem.samples, parts);
  tiling.parts = static_cast<std::uint32_t>(ceil_div(problem.samples, tiling.part_samples));

  const std::uint32_t rows = tiling.chunk * tiling.query_pitch + (tiling.chunk + 1) * tiling.sample_pitch;
  strategy.grid = gpu::grid_for(query_tiles * tiling.parts, 1, size);
  strategy.grid.shared_bytes = std::max(rows, 3 * size) * problem.real_bytes;  // 3 for merging ScaledSums
  return strategy;
}

}  // namespace ogive::detail
