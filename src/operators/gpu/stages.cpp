#include "histogram/gpu/cell_finder.hpp"
#include "kde/gpu/operations.hpp"
#include "operators/gpu/operations.hpp"
#include "quantile/gpu/key_reader.hpp"

namespace ogive::gpu {

/// Compares each sample with every neighbour of its row. Limited by memory bandwidth for a few quantiles.
template <class Key>
struct SearchRows {
  static constexpr std::uint32_t max_group_size = 256;
  static constexpr int n = samples_per_step;

  CellSource source;
  GroupShares shares;
  KeyReader<Key> reader;
  std::int64_t rows;
  std::int64_t quantiles;
  const detail::Neighbours* neighbours;
  std::uint64_t* from_end;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    const Column* columns = source.prepare(group);
    shares.for_each_pass(group.index(), [&](std::uint32_t row, const Share& share) {
      const std::int64_t end = (row + 1) * shares.pass_size - shares.first;
      for_each_tile<n>(group, share, [&](const Tile& tile) {
        Key keys[n];
        reader.read(tile, keys);
        std::uint32_t cells[n] = {};
        source.select(columns, tile, cells);
        OGIVE_NO_UNROLL
        for (std::int64_t target = 0; target < 2 * quantiles; ++target) {
          const std::int64_t result = target / 2 * rows + row;
          const auto key = static_cast<Key>(neighbours[result].keys[target % 2]);
          int first = n;
          OGIVE_EACH_SAMPLE
          for (int k = n - 1; k >= 0; --k) first = keys[k] == key && cells[k] == 0 ? k : first;
          if (first == n) continue;
          std::uint64_t* found = from_end + 2 * result + target % 2;
          const auto place = static_cast<std::uint64_t>(end - (tile.first + first * tile.step));
          if (place > *found) Group::max_global(found, place);
        }
      });
    });
  }
};

namespace {

void run_step(Submission& submission, const detail::FindSources& stage) {
  const detail::HistogramJob& cells = stage.samples.cells;
  const DType dtype = stage.samples.values.dtype();
  submission.zero(stage.from_end, 2 * stage.quantiles * cells.batches.parts * sizeof *stage.from_end);
  CellFinder finder(submission, {}, cells.masks, {&stage.samples.values, 1});
  for (std::int64_t first = 0; first < cells.samples(); first += finder.block()) {
    const std::int64_t count = std::min(finder.block(), cells.samples() - first);
    finder.seek(first, count);
    Grid grid =
        grid_over_rows(submission, count, cells.batches.part_size, SearchRows<std::uint32_t>::max_group_size);
    const CellSource source = finder.source({}, grid);
    detail::with_key(dtype, [&]<class Key>(Key) {
      submission.launch(grid, SearchRows<Key>{source,
                                              Passes(cells, 1).turns(first, count, grid),
                                              {finder.other(0), detail::WideKeyCode<Key>::of(dtype)},
                                              cells.batches.parts,
                                              stage.quantiles,
                                              stage.neighbours,
                                              stage.from_end});
    });
  }
}

}  // namespace

Grid grid_over_rows(const Submission& submission, std::int64_t count, std::int64_t row_length,
                    std::uint32_t most) {
  constexpr std::uint32_t resident_items = 1024;
  const detail::Tuning& tuning = submission.tuning();
  const auto wanted =
      static_cast<std::uint32_t>(std::clamp<std::int64_t>(row_length / 4, Tile::full_step, most));
  const std::uint32_t size = detail::group_size(tuning, tuning.limits.is_cpu ? 1 : wanted);
  const std::uint32_t items = std::max(size, Tile::full_step);
  Grid grid =
      grid_for(count, std::min<std::int64_t>(row_length, std::int64_t{items} * samples_per_step), size);
  grid.groups = std::min(grid.groups, tuning.limits.compute_units * (resident_items / items));
  return grid;
}

void run(Submission& submission, const detail::OperatorStage& stage) {
  submission.require_float64("samples");
  std::visit(
      [&](const auto& step) {
        if constexpr (requires { step.tasks(); }) {
          run_tasks(submission, step);
        } else {
          run_step(submission, step);
        }
      },
      stage.step);
}

}  // namespace ogive::gpu
