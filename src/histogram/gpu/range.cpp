#include "histogram/gpu/range.hpp"

#include <numeric>
#include <optional>
#include <vector>

#include "core/storage.hpp"
#include "histogram/gpu/cell_feed.hpp"
#include "histogram/gpu/operations.hpp"

namespace ogive::gpu {

detail::KeyRange key_range(Submission& submission, const detail::RangeJob& job) {
  const std::int64_t size = job.samples.elements.size;
  const Grid grid = submission.grid_to_reduce(size, sizeof(detail::KeyRange));
  auto* ranges = submission.scratch<detail::KeyRange>(grid.groups);
  std::optional<CellFinder> masks;
  if (!job.masks.empty()) masks.emplace(submission, std::span<detail::Binning>{}, job.masks, size);
  detail::with_bits(job.samples.elements.width, [&]<class Key>(Key) {
    submission.for_each_batch<Key>(
        submission.operand(job.samples), masks ? masks->block() : size,
        [&](SampleStream<Key> batch, std::int64_t first) {
          const std::uint32_t* left_out =
              masks ? masks->find(CellOrigin{{}, first, size, 0}, batch.size, 1).stored : nullptr;
          submission.launch(
              grid, FindRange<Key>{batch, left_out, detail::KeyCode<Key>::of(job.samples.dtype()), ranges,
                                   first > 0});
        });
  });
  std::vector<detail::KeyRange> found(grid.groups);
  submission.steps().copy(found.data(), ranges, found.size() * sizeof(detail::KeyRange), true);
  submission.steps().wait();
  return std::reduce(found.begin(), found.end());
}

}  // namespace ogive::gpu
