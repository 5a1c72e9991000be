#include "histogram/gpu/cell_finder.hpp"
#include "histogram/gpu/operations.hpp"

namespace ogive::gpu {

void digitize(Submission& submission, const detail::DigitizeJob& job) {
  const std::int64_t size = job.indices.size();
  const std::uint32_t extent = job.binning.extent;
  const Operand output = submission.in_c_order(job.indices);
  const CellFinder finder(submission, {&job.binning, 1}, {}, size);
  auto* block = output.direct() ? nullptr : submission.scratch<std::int64_t>(finder.block());
  for (std::int64_t first = 0; first < size; first += finder.block()) {
    const std::int64_t count = std::min(finder.block(), size - first);
    const StoredCells cells = finder.find({{1, 0, 0}, first, size, 0}, count, extent);
    auto* indices = block != nullptr ? block : reinterpret_cast<std::int64_t*>(output.elements.data) + first;
    submission.launch(
        submission.grid_over(count),
        WriteIndices{
            cells.stored, static_cast<std::uint32_t>(count), {.extent = extent}, job.falling, indices});
    if (block != nullptr) submission.write(block, output, first, count);
  }
}

}  // namespace ogive::gpu
