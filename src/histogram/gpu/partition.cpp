// Launches the kernels of partition.hpp, for as many tiles at a time as the scratch holds.

#include "histogram/gpu/partition.hpp"

#include "histogram/gpu/cell_finder.hpp"
#include "histogram/gpu/operations.hpp"

namespace ogive::gpu {
namespace {

class Partitioner {
 public:
  Partitioner(Submission& submission, const detail::HistogramJob& job, std::uint64_t* counts, bool clear)
      : submission_(submission), job_(job), numbering_(job, true), counts_(counts), clear_(clear) {}

  void run() const {
    if (run_fused<float, 1>() || run_fused<double, 1>() || run_fused<float, 2>() || run_fused<double, 2>())
      return;
    const CellFinder finder(submission_, job_.axes, job_.masks, job_.samples());
    sort_and_count(finder.block(), [&](std::int64_t first, std::int64_t count) {
      return finder.find(numbering_.origin(first), count, numbering_.cells);
    });
  }

 private:
  template <class Sample, int D>
  bool run_fused() const {
    if (numbering_.flat || !can_fuse<Sample, D>(job_)) return false;
    const CellFuser<Sample, D> fuser(submission_, job_);
    sort_and_count(job_.samples(), [&](std::int64_t first, std::int64_t) { return fuser.from(first); });
    return true;
  }

  /// The strategy, with work-group sizes that both kernels can be launched with.
  template <class Source>
  detail::PartitionStrategy fitted_strategy() const {
    detail::Tuning tuning = submission_.tuning();
    tuning.sort_group_size = std::min(tuning.sort_group_size, submission_.group_limit<SortTiles<Source>>());
    tuning.count_group_size = std::min(tuning.count_group_size, submission_.group_limit<CountBuckets>());
    return detail::choose_partition(job_.samples(), job_.part_cells(), job_.batches.parts, tuning).value();
  }

  /// `source(first, count)` returns the Source for at most `block` samples.
  template <class MakeSource>
  void sort_and_count(std::int64_t block, MakeSource source) const {
    using Source = decltype(source(0, 0));
    const detail::PartitionStrategy strategy = fitted_strategy<Source>();
    Steps& steps = submission_.steps();
    const std::int64_t buckets = strategy.buckets.count();
    const std::int64_t tile_size = strategy.tile_size;
    const SortedTiles sorted{
        strategy.buckets,
        strategy.tile_size,
        strategy.tiles,
        submission_.scratch<Words>(strategy.tiles * tile_size / SortedTiles::places_per_load),
        submission_.scratch<SortedTiles::Run>(strategy.tiles * buckets),
        submission_.scratch<std::uint64_t>(buckets)};
    if (clear_) steps.zero(counts_, numbering_.cells * sizeof *counts_);
    for (std::int64_t first = 0; first < job_.samples();) {
      steps.zero(sorted.totals, buckets * sizeof *sorted.totals);
      std::uint32_t tiles = 0;
      while (tiles < strategy.tiles && first < job_.samples()) {
        const std::int64_t count =
            std::min({block, job_.samples() - first, (strategy.tiles - tiles) * tile_size});
        Grid grid = strategy.sorting;
        grid.groups = static_cast<std::uint32_t>(detail::ceil_div(count, tile_size));
        submission_.launch(
            grid, SortTiles<Source>{source(first, count), static_cast<std::uint32_t>(count), numbering_.cells,
                                    strategy.copies, tiles, sorted, counts_});
        tiles += grid.groups;
        first += count;
      }
      submission_.launch(strategy.counting, CountBuckets{sorted, tiles, strategy.team_size, counts_});
    }
  }

  Submission& submission_;
  const detail::HistogramJob& job_;
  Numbering numbering_;
  std::uint64_t* counts_;
  bool clear_;
};

}  // namespace

void count_partitioned(Submission& submission, const detail::HistogramJob& job, std::uint64_t* counts,
                       bool clear) {
  Partitioner(submission, job, counts, clear).run();
}

}  // namespace ogive::gpu
