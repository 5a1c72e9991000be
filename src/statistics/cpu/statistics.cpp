// The extremes of each cell, and the last step of each statistic, on the CPU. A sample rarely improves an
// extreme, so the branch on that is predicted, and the loop is limited by the increment of the count.

#include <algorithm>
#include <vector>

#include "core/storage.hpp"
#include "histogram/cpu/output.hpp"
#include "quantile/cpu/key_blocks.hpp"
#include "statistics/cpu/operations.hpp"

namespace ogive::cpu {
namespace {

/// The work of one cell's variance, in the units of Tuning::thread_grain.
constexpr std::int64_t work_per_cell = 2048;

template <class Key>
struct Cell {
  Key least = ~Key{0};
  Key greatest = 0;
  std::uint64_t count = 0;
};

/// One thread's cells for the part that it is in.
template <class Key>
class PartExtremes {
 public:
  explicit PartExtremes(const detail::ExtremesJob& job)
      : job_(job), cells_(job.samples.cells.part_cells() + 1) {}

  void add(const KeyBlock<Key>& block) {
    Cell<Key>* cells = cells_.data();
    const std::int64_t count = block.count;
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < count; ++i) {
      Cell<Key>& cell = cells[block.cells[i]];
      const Key key = block.keys[i];
      ++cell.count;
      if (key < cell.least) [[unlikely]]
        cell.least = key;
      if (key > cell.greatest) [[unlikely]]
        cell.greatest = key;
    }
  }

  void flush(std::int64_t part) {
    const std::int64_t origin = part * job_.samples.cells.part_cells();
    auto* counts = reinterpret_cast<std::uint64_t*>(job_.samples.cells.counts.elements.data) + origin;
    std::uint64_t* ends = job_.extremes + 2 * origin;
    for (std::size_t i = 0; i + 1 < cells_.size(); ++i) {
      const Cell<Key> cell = std::exchange(cells_[i], {});
      if (cell.count == 0) continue;
      counts[i] += cell.count;
      ends[2 * i] = std::max<std::uint64_t>(ends[2 * i], cell.greatest);
      ends[2 * i + 1] = std::max(ends[2 * i + 1], ~std::uint64_t{cell.least});
    }
  }

 private:
  const detail::ExtremesJob& job_;
  std::vector<Cell<Key>> cells_;
};

template <class Key>
void find_extremes_of(const detail::ExtremesJob& job, const Resources& resources) {
  const detail::HistogramJob& cells = job.samples.cells;
  const std::int64_t size = cells.batches.part_size;
  const std::int64_t affordable = resources.tuning.counter_bytes / sizeof(Cell<Key>) / cells.part_cells();
  const int workers =
      static_cast<int>(std::clamp<std::int64_t>(std::min(affordable, cells.samples() / cells.part_cells()), 1,
                                                resources.workers_for(8 * cells.samples())));
  const CellFinder finder(cells, resources.memory);
  std::vector<PartExtremes<Key>> team(workers, PartExtremes<Key>(job));
  const auto add = [&](std::int64_t begin, std::int64_t end, int worker) {
    for_each_key_block<Key>(job.samples, finder, begin, end,
                            [&](const KeyBlock<Key>& block) { team[worker].add(block); });
  };
  if (split_by_part(cells, workers)) {
    return for_each_part(cells, workers, [&](std::int64_t part, int worker) {
      add(part * size, (part + 1) * size, worker);
      team[worker].flush(part);
    });
  }
  for (std::int64_t part = 0; part < cells.batches.parts; ++part) {
    for_each_piece(part * size, size, workers, add);
    for (PartExtremes<Key>& worker : team) worker.flush(part);
  }
}

}  // namespace

void find_extremes(const detail::ExtremesJob& job, const Resources& resources) {
  detail::with_key(job.samples.values.dtype(),
                   [&]<class Key>(Key) { find_extremes_of<Key>(job, resources); });
}

void evaluate(const detail::StatisticJob& job, const Resources& resources) {
  const std::int64_t cells = job.results.elements.size;
  detail::with_bits(job.statistic.width, [&]<class Bits>(Bits) {
    Output<Bits> output(job.results.elements, false, resources.memory);
    for_each_piece(0, cells, resources.workers_for(work_per_cell * cells),
                   [&](std::int64_t begin, std::int64_t end, int) {
                     for (std::int64_t cell = begin; cell < end; ++cell)
                       job.statistic.write<detail::HostMath>(cell,
                                                             reinterpret_cast<std::byte*>(output.data()));
                   });
    output.commit();
  });
}

}  // namespace ogive::cpu
