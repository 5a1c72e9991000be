#include "kde/direct/gpu/strategy.hpp"

#include <algorithm>
#include <bit>

namespace ogive::detail {
namespace {

/// The most steps in a tile. It bounds rounding, since only the sums of whole tiles are compensated.
constexpr std::uint32_t max_steps = 32;
constexpr std::uint32_t max_tile_samples = 4096;
/// With up to 1,024 dimensions in chunks of 8 to 128, a float32 squared distance meets the error bound.
constexpr std::uint32_t min_chunk = 8;
constexpr std::uint32_t max_chunk = 128;
/// Work-groups with more pairs * dimensions than this are cut into up to 4, so that compute units idle for
/// less time in the last wave. Measured on an H100.
constexpr double long_work = 4e7;
/// With fewer queries, reading the samples is the limit, so a small step that raises occupancy is faster.
constexpr std::int64_t many_queries = 32;

KdeStep choose_step(const KdeProblem& problem) {
  if (problem.general) return general_step;
  if (problem.queries < many_queries) return few_queries_step;
  return problem.real_bytes == 4 && problem.dimensions <= max_fused_dimensions ? fused_step
                                                                               : many_queries_step;
}

/// Fills shared memory with as many dimensions as fit, then as many steps. The chunk is 0 if nothing fits.
gpu::KdeTiling fit_tiling(const KdeProblem& problem, KdeStep step, std::uint32_t size,
                          std::uint32_t query_items, std::uint32_t limit) {
  const std::uint32_t capacity = limit / problem.real_bytes;
  const std::uint32_t pad = 16 / problem.real_bytes;  // avoids bank conflicts between rows
  const std::uint32_t step_samples = size / query_items * step.samples;
  gpu::KdeTiling tiling{};
  tiling.query_items = query_items;
  tiling.tile_queries = query_items * step.queries;
  tiling.query_pitch = round_up(tiling.tile_queries, pad) + pad;
  const std::uint32_t one_step = step_samples + pad;
  const std::uint32_t fitting =
      capacity > one_step ? (capacity - one_step) / (tiling.query_pitch + one_step) : 0;
  tiling.chunk = std::min({fitting, problem.dimensions, max_chunk, size});
  std::uint32_t steps = 1;
  if (tiling.chunk == problem.dimensions) {
    const std::uint32_t samples = (capacity - tiling.chunk * tiling.query_pitch) / (tiling.chunk + 1) - pad;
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
  const auto needed_items =
      std::bit_ceil(static_cast<std::uint64_t>(ceil_div(problem.queries, step.queries)));

  // Each loaded sample serves every query of a tile, so take the most query_items with which all dimensions
  // fit. At an eighth of the work-group, queries and samples take about equal space, so use chunks instead.
  gpu::KdeTiling& tiling = strategy.tiling;
  std::uint32_t size = group_size(tuning);
  for (;; size /= 2) {
    auto items = static_cast<std::uint32_t>(std::min<std::uint64_t>(size, needed_items));
    tiling = fit_tiling(problem, step, size, items, limit);
    while (tiling.chunk < problem.dimensions && items > std::max(size / 8, 1U)) {
      tiling = fit_tiling(problem, step, size, items /= 2, limit);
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
