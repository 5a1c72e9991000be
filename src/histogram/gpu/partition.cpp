// Launches the kernels of partition.hpp, for as many tiles at a time as the scratch holds.

#include "histogram/gpu/partition.hpp"

#include "histogram/gpu/cell_finder.hpp"
#include "histogram/gpu/operations.hpp"

namespace ogive::gpu {
namespace {

template <bool Float64>
void sort_and_count(Submission& submission, const detail::HistogramJob& job, std::uint64_t* counts,
                    bool clear) {
  // The work-group sizes must be ones that both kernels can be launched with.
  detail::Tuning tuning = submission.tuning();
  tuning.sort_group_size = std::min(tuning.sort_group_size, submission.group_limit<SortTiles<Float64>>());
  tuning.count_group_size = std::min(tuning.count_group_size, submission.group_limit<CountBuckets>());
  const auto chosen = detail::choose_partition(job.samples(), job.part_cells(), job.batches.parts, tuning);
  if (!chosen) return count_cells(submission, job, counts, clear);
  const detail::PartitionStrategy& strategy = *chosen;

  CellFinder finder(submission, job.axes, job.masks);
  const Passes passes(job, job.batches.parts);
  Steps& steps = submission.steps();
  const std::int64_t buckets = strategy.buckets.count();
  const std::int64_t tile_size = strategy.tile_size;
  const SortedTiles sorted{
      strategy.buckets,
      strategy.tile_size,
      strategy.tiles,
      submission.scratch<Words>(strategy.tiles * tile_size / SortedTiles::places_per_load),
      submission.scratch<SortedTiles::Run>(strategy.tiles * buckets),
      submission.scratch<std::uint64_t>(buckets)};
  if (clear) steps.zero(counts, passes.cells * sizeof *counts);
  for (std::int64_t first = 0; first < job.samples();) {
    steps.zero(sorted.totals, buckets * sizeof *sorted.totals);
    std::uint32_t tiles = 0;
    while (tiles < strategy.tiles && first < job.samples()) {
      const std::int64_t count =
          std::min({finder.block(), job.samples() - first, (strategy.tiles - tiles) * tile_size});
      Grid grid = strategy.sorting;
      const auto filled = static_cast<std::uint32_t>(detail::ceil_div(count, tile_size));
      grid.groups = std::min(filled, SortTiles<Float64>::groups_per_unit * tuning.limits.compute_units);
      finder.seek(first, count);
      const CellSource source = finder.source(passes, grid);
      submission.launch(grid, SortTiles<Float64>{source, static_cast<std::uint32_t>(count), strategy.copies,
                                                 tiles, sorted});
      tiles += filled;
      first += count;
    }
    submission.launch(strategy.counting, CountBuckets{sorted, tiles, strategy.team_size, counts});
  }
}

}  // namespace

void count_partitioned(Submission& submission, const detail::HistogramJob& job, std::uint64_t* counts,
                       bool clear) {
  with_float64_support(submission, [&](auto float64) {
    sort_and_count<decltype(float64)::value>(submission, job, counts, clear);
  });
}

}  // namespace ogive::gpu
