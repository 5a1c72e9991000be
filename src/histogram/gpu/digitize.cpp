// Writes each sample's cell as the index that digitize returns. Limited by memory bandwidth.

#include "histogram/gpu/cell_finder.hpp"
#include "histogram/gpu/operations.hpp"

namespace ogive::gpu {

template <bool Float64>
struct WriteIndices {
  static constexpr std::uint32_t max_group_size = 1024;

  CellSource source;
  GroupShares shares;
  bool from_end;
  std::int64_t* indices;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    constexpr int n = samples_per_step;
    const Column* columns = source.prepare(group);
    const detail::IndexRule rule{.extent = source.origin.pass_cells};
    for_each_tile<n>(group, shares.of(group.index()), [&](const Tile& tile) {
      std::uint32_t cells[n];
      source.find<Float64>(group, columns, tile, 0, cells);
      OGIVE_UNROLL
      for (int k = 0; k < n; ++k) {
        if (const std::uint32_t i = tile.first + k * tile.step; i < tile.end)
          indices[i] = rule.index(cells[k], from_end);
      }
    });
  }
};

void digitize(Submission& submission, const detail::DigitizeJob& job) {
  const std::int64_t size = job.indices.size();
  const Operand output = submission.in_c_order(job.indices);
  CellFinder finder(submission, {&job.binning, 1}, {});
  const std::int64_t block = output.direct()
                                 ? finder.block()
                                 : std::min(finder.block(), submission.block_elements(sizeof(std::int64_t)));
  auto* staged = output.direct() ? nullptr : submission.scratch<std::int64_t>(block);
  Passes passes;
  passes.cells = job.binning.extent;
  for (std::int64_t first = 0; first < size; first += block) {
    const std::int64_t count = std::min(block, size - first);
    auto* indices =
        staged != nullptr ? staged : reinterpret_cast<std::int64_t*>(output.elements.data) + first;
    finder.seek(first, count);
    Grid grid = finder.grid_over(count, samples_per_step);
    const CellSource source = finder.source(passes, grid);
    with_float64_support(submission, [&](auto float64) {
      submission.launch(grid, WriteIndices<decltype(float64)::value>{source, passes.turns(first, count, grid),
                                                                     job.falling, indices});
    });
    if (staged != nullptr) submission.write(staged, output, first, count);
  }
}

}  // namespace ogive::gpu
