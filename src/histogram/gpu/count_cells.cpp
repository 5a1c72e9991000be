// The general counting kernel: any columns, batches and masks. Each work-group takes consecutive samples, and
// counts each pass among them in shared memory. Limited by memory bandwidth for long parts, and by clearing
// and flushing the counters for short ones.

#include "histogram/gpu/cell_finder.hpp"
#include "histogram/gpu/operations.hpp"
#include "histogram/gpu/strategy.hpp"

namespace ogive::gpu {

template <class Counters, bool Float64>
struct CountCells {
  static constexpr std::uint32_t max_group_size = 1024;
  static constexpr int samples_per_item = 2 * samples_per_step;

  CellSource source;
  GroupShares shares;
  Counters counters;
  PassTotals all;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    const Column* columns = source.prepare(group);
    const std::uint32_t reader = group.index() / counters.windows();
    shares.for_each_pass(reader, [&](std::uint32_t pass, const Share& share) {
      const std::uint32_t before = pass * source.origin.pass_cells;
      const PassTotals totals{all.counts + before,
                              detail::lesser(source.origin.pass_cells, all.cells - before), all.overwrite};
      typename Counters::template Accumulator<Group, PassTotals> accumulator(group, counters, totals);
      group.barrier();
      for_each_tile<samples_per_item>(group, share, [&](const Tile& tile) {
        std::uint32_t cells[samples_per_item];
        source.find<Float64>(group, columns, tile, pass, cells);
        for_each_four(cells, [&](int, const auto& four) { accumulator.add(four); });
      });
      accumulator.finish();
      group.barrier();
    });
  }
};

namespace {

/// With this many passes for each work-group, giving each pass to a single work-group still balances the
/// load.
constexpr std::int64_t min_passes_to_own = 8;

}  // namespace

void count_cells(Submission& submission, const detail::HistogramJob& job, std::uint64_t* counts, bool clear) {
  CellFinder finder(submission, job.axes, job.masks);
  const detail::Tuning tuning = finder.tuning();
  Passes passes(job, detail::parts_per_pass(job.batches, sizeof(std::uint32_t) * job.part_cells(), tuning));
  const detail::CountStrategy strategy = detail::choose_counting(
      {.samples = finder.block(), .sample_bytes = 4, .cells = passes.cells + 1, .part_size = passes.size},
      tuning);
  if (strategy.counters == detail::Counters::global) passes = Passes(job, job.batches.parts);

  const std::uint32_t readers = strategy.grid.groups / strategy.windows();
  const bool overwrite = clear && strategy.counters == detail::Counters::privatised && passes.size > 0 &&
                         finder.block() / passes.size >= (passes.parts > 1 ? 1 : min_passes_to_own) * readers;
  const std::int64_t unit = overwrite ? passes.size : Tile::full_step;
  const std::int64_t block =
      overwrite && finder.block() < job.samples() ? finder.block() / unit * unit : finder.block();
  const PassTotals totals{counts, job.cells(), overwrite};
  if (clear && !overwrite) submission.zero(counts, job.cells() * sizeof *counts);
  for (std::int64_t first = 0; first < job.samples(); first += block) {
    const std::int64_t count = std::min(block, job.samples() - first);
    finder.seek(first, count);
    Grid grid = strategy.grid;
    const CellSource source = finder.source(passes, grid);
    const GroupShares shares = overwrite || strategy.counters == detail::Counters::global
                                   ? passes.shares(first, count, readers, unit)
                                   : passes.turns(first, count, grid, strategy.windows());
    strategy.with_counters([&]<class Counters>(const Counters& counters) {
      with_float64_support(submission, [&](auto float64) {
        submission.launch(grid,
                          CountCells<Counters, decltype(float64)::value>{source, shares, counters, totals});
      });
    });
  }
}

}  // namespace ogive::gpu
