// The general counting kernel: any number of axes, batches and masks. Each work-group takes consecutive
// samples, and counts each part among them separately in shared memory. Limited by memory bandwidth for long
// parts, and by clearing and flushing the counters for short ones.

#include "histogram/gpu/cell_finder.hpp"
#include "histogram/gpu/operations.hpp"
#include "histogram/gpu/strategy.hpp"

namespace ogive::gpu {

template <class Source, class Counters>
struct CountCells {
  static constexpr std::uint32_t max_group_size = 1024;

  Source source;
  GroupShares shares;
  Counters counters;
  std::uint64_t* counts;
  std::uint32_t part_cells;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    shares.for_each_part(
        group.index() / counters.windows(), [&](std::int64_t part, std::uint32_t begin, std::uint32_t end) {
          const SlotTotals totals{counts + part * part_cells, detail::SlotMap{part_cells + 1, part_cells, 0}};
          typename Counters::template Accumulator<Group, SlotTotals> accumulator(group, counters, totals);
          group.barrier();
          for_each_load<Source::depth>(
              group, begin, end,
              [&](auto width, std::uint32_t i) { return source.template load<decltype(width)::value>(i); },
              [&](auto width, std::uint32_t i, const auto& loaded) {
                std::uint32_t cells[decltype(width)::value];
                source.find(loaded, i, cells);
                accumulator.add(cells);
              });
          accumulator.finish();
          group.barrier();
        });
  }
};

namespace {

using detail::Counters;
using detail::CountStrategy;

class CellCounter {
 public:
  CellCounter(Submission& submission, const detail::HistogramJob& job, std::uint64_t* counts, bool clear)
      : submission_(submission), job_(job), counts_(counts), clear_(clear) {}

  /// Uses a fused Source for the common sample types, and cells stored in scratch for the others.
  void run() const {
    if (!(run_fused<std::uint8_t, 1>() || run_fused<float, 1>() || run_fused<double, 1>() ||
          run_fused<float, 2>() || run_fused<double, 2>()))
      run_stored();
  }

 private:
  CountStrategy strategy_for(std::int64_t count) const {
    return detail::choose_counting({.samples = std::max<std::int64_t>(count, 1),
                                    .sample_bytes = 4,
                                    .cells = job_.part_cells() + 1,
                                    .part_size = job_.batches.part_size},
                                   submission_.tuning());
  }

  /// Clears the counts if asked to. Allocate all scratch first, so that a failure leaves them unchanged.
  template <class Visit>
  void for_each_sample_block(std::int64_t batch, Visit visit) const {
    if (clear_) submission_.steps().zero(counts_, job_.totals->size() * sizeof *counts_);
    for (std::int64_t first = 0; first < job_.samples(); first += batch)
      visit(first, std::min(batch, job_.samples() - first));
  }

  template <class Source, class Where>
  void launch(const Source& source, const Numbering& numbering, std::int64_t first, std::int64_t count,
              Grid grid, const Where& counters) const {
    submission_.launch(grid, CountCells<Source, Where>{
                                 source, numbering.shares(first, count, grid.groups / counters.windows()),
                                 counters, counts_, numbering.cells});
  }

  template <class Sample, int D>
  bool run_fused() const {
    const std::int64_t batch =
        whole_loads(submission_.tuning(), detail::round_up(job_.samples(), samples_per_load));
    const CountStrategy strategy = strategy_for(batch);
    const bool packed = D == 2 && strategy.counters == Counters::packed;
    if (!can_fuse<Sample, D>(job_) || !(packed || strategy.counters == Counters::privatised)) return false;
    const CellFuser<Sample, D> fuser(submission_, job_);
    const Numbering numbering(job_, false);
    for_each_sample_block(batch, [&](std::int64_t first, std::int64_t count) {
      if (!packed) launch(fuser.from(first), numbering, first, count, strategy.grid, strategy.privatised);
      if constexpr (D == 2) {
        if (packed) launch(fuser.from(first), numbering, first, count, strategy.grid, strategy.packed);
      }
    });
    return true;
  }

  void run_stored() const {
    const CellFinder finder(submission_, job_.axes, job_.masks, job_.samples());
    for_each_sample_block(finder.block(), [&](std::int64_t first, std::int64_t count) {
      const CountStrategy strategy = strategy_for(count);
      const Numbering numbering(job_, strategy.counters == Counters::global);
      const StoredCells cells = finder.find(numbering.origin(first), count, numbering.cells);
      strategy.with_counters(
          [&](const auto& counters) { launch(cells, numbering, first, count, strategy.grid, counters); });
    });
  }

  Submission& submission_;
  const detail::HistogramJob& job_;
  std::uint64_t* counts_;
  bool clear_;
};

}  // namespace

void count_cells(Submission& submission, const detail::HistogramJob& job, std::uint64_t* counts, bool clear) {
  CellCounter(submission, job, counts, clear).run();
}

}  // namespace ogive::gpu
