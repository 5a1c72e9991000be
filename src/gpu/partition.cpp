#include "ogive/gpu/partition.hpp"

#include "gpu/cell_feed.hpp"
#include "gpu/operations.hpp"

namespace ogive::gpu {
namespace {

class Partitioner {
 public:
  Partitioner(Submission& submission, const detail::HistogramJob& job,
              const detail::PartitionStrategy& strategy, std::uint64_t* counts, bool clear)
      : submission_(submission),
        job_(job),
        numbering_(job, true),
        strategy_(strategy),
        counts_(counts),
        clear_(clear) {}

  void run() const {
    if (run_located<float, 1>() || run_located<double, 1>() || run_located<float, 2>() ||
        run_located<double, 2>())
      return;
    const CellStager stager(submission_, job_.axes, job_.masks, job_.samples());
    sort_and_count(stager.block(), [&](std::int64_t first, std::int64_t count) {
      return stager.stage(numbering_.origin(first), count, numbering_.cells);
    });
  }

 private:
  template <class Sample, int D>
  bool run_located() const {
    if (numbering_.flat || !locates_as<Sample, D>(job_)) return false;
    const Locating<Sample, D> locating(submission_, job_);
    sort_and_count(job_.samples(), [&](std::int64_t first, std::int64_t) { return locating.from(first); });
    return true;
  }

  /// `source(first, count)` gives the cells of at most `block` samples.
  template <class MakeSource>
  void sort_and_count(std::int64_t block, MakeSource source) const {
    Steps& steps = submission_.steps();
    const std::int64_t buckets = strategy_.buckets.count();
    const std::int64_t tile_size = strategy_.tile_size;
    const SortedTiles sorted{
        strategy_.buckets,
        strategy_.tile_size,
        strategy_.tiles,
        submission_.scratch<Words>(strategy_.tiles * tile_size / SortedTiles::places_per_load),
        submission_.scratch<SortedTiles::Run>(strategy_.tiles * buckets),
        submission_.scratch<std::uint64_t>(buckets)};
    if (clear_) steps.zero(counts_, numbering_.cells * sizeof *counts_);
    for (std::int64_t first = 0; first < job_.samples();) {
      steps.zero(sorted.totals, buckets * sizeof *sorted.totals);
      std::uint32_t tiles = 0;
      while (tiles < strategy_.tiles && first < job_.samples()) {
        const std::int64_t count =
            std::min({block, job_.samples() - first, (strategy_.tiles - tiles) * tile_size});
        Grid grid = strategy_.sorting;
        grid.groups = static_cast<std::uint32_t>(detail::ceil_div(count, tile_size));
        steps.launch(grid, SortTiles<decltype(source(first, count))>{
                               source(first, count), static_cast<std::uint32_t>(count), numbering_.cells,
                               strategy_.copies, tiles, sorted, counts_});
        tiles += grid.groups;
        first += count;
      }
      steps.launch(strategy_.counting, CountBuckets{sorted, tiles, strategy_.team_size, counts_});
    }
  }

  Submission& submission_;
  const detail::HistogramJob& job_;
  Numbering numbering_;
  const detail::PartitionStrategy& strategy_;
  std::uint64_t* counts_;
  bool clear_;
};

}  // namespace

void count_partitioned(Submission& submission, const detail::HistogramJob& job,
                       const detail::PartitionStrategy& strategy, std::uint64_t* counts, bool clear) {
  Partitioner(submission, job, strategy, counts, clear).run();
}

}  // namespace ogive::gpu
