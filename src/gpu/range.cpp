#include "ogive/gpu/range.hpp"

#include <numeric>
#include <vector>

#include "gpu/operations.hpp"
#include "storage.hpp"

namespace ogive::gpu {

detail::KeyRange key_range(Submission& submission, const ArrayView& samples) {
  constexpr std::uint32_t groups_per_unit = 8;
  const std::uint32_t size = detail::group_size(submission.tuning());
  Grid grid = grid_for(samples.size(), std::int64_t{16} * size, size);
  grid.groups = std::min(grid.groups, submission.tuning().limits.compute_units * groups_per_unit);
  grid.local_bytes = size * sizeof(detail::KeyRange);

  auto* ranges = submission.scratch<detail::KeyRange>(grid.groups);
  detail::with_bits(size_of(samples.dtype()), [&]<class Key>(Key) {
    submission.for_each_batch<Key>(
        submission.in_any_order(samples), [&](SampleStream<Key> batch, std::int64_t first) {
          submission.steps().launch(
              grid, FindRange<Key>{batch, detail::KeyCode<Key>::of(samples.dtype()), ranges, first > 0});
        });
  });
  std::vector<detail::KeyRange> found(grid.groups);
  submission.steps().copy(found.data(), ranges, found.size() * sizeof(detail::KeyRange), true);
  submission.steps().wait();
  return std::reduce(found.begin(), found.end());
}

}  // namespace ogive::gpu
