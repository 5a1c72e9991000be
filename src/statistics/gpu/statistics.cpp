// The extremes of each cell, and the last step of each statistic, on a GPU. A work-group keeps counts and
// extremes in shared memory. With too many cells for that, the extremes are widened in global memory, and
// another job counts. Limited by memory bandwidth.

#include "histogram/gpu/cell_finder.hpp"
#include "histogram/gpu/operations.hpp"
#include "quantile/gpu/key_reader.hpp"
#include "statistics/gpu/operations.hpp"

namespace ogive::gpu {

template <class Key>
struct FindExtremes {
  /// A tile of narrow keys and their cells does not fit the registers of 1,024 work-items.
  static constexpr std::uint32_t max_group_size = sizeof(Key) == 4 ? 768 : 1024;
  static constexpr int n = KeyReader<Key>::per_item;

  CellSource source;
  GroupShares shares;
  KeyReader<Key> reader;
  SharedCounters counters;  ///< with no cells if the extremes are not kept in shared memory
  std::uint32_t ends_offset;
  PassTotals counts;
  Ends<std::uint64_t>* extremes;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    const Column* columns = source.prepare(group);
    Ends<Key>* own = shared_array<Ends<Key>>(group, ends_offset);
    shares.for_each_pass(group.index(), [&](std::uint32_t pass, const Share& share) {
      const std::uint32_t before = pass * source.origin.pass_cells;
      const PassTotals totals{counts.counts + before,
                              detail::lesser(source.origin.pass_cells, counts.cells - before), false};
      SharedCounters::Accumulator<Group, PassTotals> accumulator(group, counters, totals);
      for (std::uint32_t i = group.item(); i < counters.cells; i += group.size()) own[i] = {};
      group.barrier();
      for_each_tile<n>(group, share, [&](const Tile& tile) {
        std::uint32_t cells[n];
        source.template find<true>(group, columns, tile, pass, cells);
        Key keys[n];
        reader.read(tile, keys);
        if (counters.cells == 0) {
          return widen_all(cells, keys, [&](std::uint32_t cell, Key least, Key most) {
            if (totals.wants(cell)) extremes[cell].template widen<Group, false>(least, most);
          });
        }
        accumulator.add(cells);
        widen_all(cells, keys, [&](std::uint32_t cell, Key least, Key most) {
          own[cell].template widen<Group, true>(least, most);
        });
      });
      accumulator.finish();
      for (std::uint32_t i = group.item(); counters.cells != 0 && i < totals.cells; i += group.size()) {
        const auto least = static_cast<Key>(~own[i].inverted_least);
        if (least <= own[i].greatest)
          extremes[before + i].template widen<Group, false>(least, own[i].greatest);
      }
      group.barrier();
    });
  }

  /// Samples that are all in one cell are merged first: if they are sorted, each would improve an extreme.
  template <class Widen>
  static OGIVE_DEVICE void widen_all(const std::uint32_t (&cells)[n], const Key (&keys)[n], Widen widen) {
    if (all_equal(cells)) {
      Key least = keys[0];
      Key most = keys[0];
      OGIVE_EACH_SAMPLE
      for (const Key key : keys) {
        least = detail::lesser(least, key);
        most = detail::greater(most, key);
      }
      return widen(cells[0], least, most);
    }
    OGIVE_EACH_SAMPLE
    for (int k = 0; k < n; ++k) widen(cells[k], keys[k], keys[k]);
  }
};

struct WriteStatistic {
  static constexpr std::uint32_t max_group_size = 256;

  detail::CellStatistic statistic;
  std::int64_t cells;
  std::byte* results;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    for_each_index(group, cells, [&](std::int64_t cell) { statistic.write<Group>(cell, results); });
  }
};

namespace {

template <class Key>
void find_extremes_of(Submission& submission, const detail::ExtremesJob& job) {
  const detail::HistogramJob& cells = job.samples.cells;
  CellFinder finder(submission, cells.axes, cells.masks, {&job.samples.values, 1});
  detail::Tuning tuning = finder.tuning();
  Passes passes(cells,
                detail::parts_per_pass(cells.batches, (4 + sizeof(Ends<Key>)) * cells.part_cells(), tuning));
  const std::int64_t ends_bytes = (std::int64_t{passes.cells} + 2) * sizeof(Ends<Key>);
  detail::CountStrategy strategy{.counters = detail::Counters::global};
  if (ends_bytes + 4 * (std::int64_t{passes.cells} + 1) <= tuning.limits.shared_bytes) {
    tuning.limits.shared_bytes -= static_cast<std::uint32_t>(ends_bytes);
    if (tuning.counters != detail::Counters::global) tuning.counters = detail::Counters::privatised;
    if (tuning.counters == detail::Counters::privatised)
      strategy = detail::choose_counting(
          {.samples = finder.block(), .sample_bytes = 4, .cells = passes.cells + 1, .part_size = passes.size},
          tuning);
  }
  const bool is_private = strategy.counters == detail::Counters::privatised;
  const std::uint32_t ends_offset = detail::round_up(strategy.grid.shared_bytes, sizeof(Ends<Key>));
  if (is_private) {
    strategy.grid.shared_bytes = ends_offset + (passes.cells + 1) * sizeof(Ends<Key>);
  } else {
    histogram(submission, cells);
    passes = Passes(cells, cells.batches.parts);
    strategy.grid = finder.grid_over(finder.block(), KeyReader<Key>::per_item);
  }
  const PassTotals counts{reinterpret_cast<std::uint64_t*>(submission.operand(cells.counts).elements.data),
                          cells.cells(), false};
  for (std::int64_t first = 0; first < cells.samples(); first += finder.block()) {
    const std::int64_t count = std::min(finder.block(), cells.samples() - first);
    finder.seek(first, count);
    Grid grid = strategy.grid;
    const CellSource source = finder.source(passes, grid);
    submission.launch(
        grid, FindExtremes<Key>{source,
                                passes.turns(first, count, grid),
                                {finder.other(0), detail::WideKeyCode<Key>::of(job.samples.values.dtype())},
                                is_private ? strategy.privatised : SharedCounters{0, 1},
                                ends_offset,
                                counts,
                                reinterpret_cast<Ends<std::uint64_t>*>(job.extremes)});
  }
}

}  // namespace

void find_extremes(Submission& submission, const detail::ExtremesJob& job) {
  submission.require_float64("values");
  for (const auto& owner : job.memory) submission.hold(owner);
  detail::with_key(job.samples.values.dtype(),
                   [&]<class Key>(Key) { find_extremes_of<Key>(submission, job); });
}

void evaluate(Submission& submission, const detail::StatisticJob& job) {
  submission.require_float64("values");
  for (const auto& owner : job.memory) submission.hold(owner);
  const Output output(submission, job.results, false);
  const std::int64_t cells = job.results.elements.size;
  submission.launch(submission.grid_over(cells),
                    WriteStatistic{job.statistic, cells, static_cast<std::byte*>(output.data())});
  output.commit();
}

}  // namespace ogive::gpu
