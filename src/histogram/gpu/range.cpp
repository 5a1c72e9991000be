// The minimum and maximum key of the selected samples. Each work-group reduces its share, and the host
// combines the results. Limited by memory bandwidth.

#include <cstdint>
#include <numeric>
#include <optional>
#include <vector>

#include "core/storage.hpp"
#include "histogram/gpu/cell_finder.hpp"
#include "histogram/gpu/operations.hpp"
#include "numeric/keys.hpp"
#include "ogive/gpu/work_group.hpp"
#include "runtime/gpu/sample_stream.hpp"

namespace ogive::gpu {

template <class Key>
struct FindRange {
  static constexpr std::uint32_t max_group_size = 256;

  SampleStream<Key> samples;
  const std::uint32_t* left_out;  ///< null, or non-zero for each sample to skip
  detail::KeyCode<Key> code;
  detail::KeyRange* ranges;  ///< one for each work-group
  bool resume;               ///< whether `ranges` already holds the results of earlier launches

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    auto lowest = static_cast<Key>(~Key{0});
    Key highest = 0;
    const auto include = [&](Key bits) {
      lowest = detail::lesser(lowest, code.key(bits));
      highest = detail::greater(highest, code.key(bits));
    };
    if (left_out != nullptr) {
      for_each_index(group, samples.size, [&](std::int64_t i) {
        if (left_out[i] == 0) include(samples.data[i]);
      });
    } else {
      samples.for_each(group, group.index(), group.count(), [&](const auto& pack) {
        OGIVE_UNROLL
        for (const Key bits : pack.values) include(bits);
      });
    }
    const detail::KeyRange range = reduce(group, detail::KeyRange{lowest, highest}, Plus{});
    if (group.item() == 0) ranges[group.index()] = resume ? ranges[group.index()] + range : range;
  }
};

detail::KeyRange key_range(Submission& submission, const detail::RangeJob& job) {
  const std::int64_t size = job.samples.elements.size;
  const Grid grid = submission.grid_to_reduce(size, sizeof(detail::KeyRange));
  auto* ranges = submission.scratch<detail::KeyRange>(grid.groups);
  std::optional<CellFinder> masks;
  if (!job.masks.empty()) masks.emplace(submission, std::span<detail::Binning>{}, job.masks, size);
  detail::with_bits(job.samples.elements.width, [&]<class Key>(Key) {
    submission.for_each_sample_block<Key>(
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
