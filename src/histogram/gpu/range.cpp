// The minimum and maximum key, or magnitude, of the selected samples. Each work-group reduces its share, and
// the host combines the results. Limited by memory bandwidth.

#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "core/storage.hpp"
#include "histogram/gpu/cell_finder.hpp"
#include "histogram/gpu/operations.hpp"
#include "numeric/keys.hpp"
#include "runtime/gpu/sample_stream.hpp"

namespace ogive::gpu {

/// The range that a work-item has seen so far.
template <class Key>
struct RunningRange {
  detail::KeyCode<Key> keys;
  detail::MagnitudeCode<Key> magnitudes;
  bool of_magnitudes;
  Key first_counted;  ///< only this key and `counted_span` more are in the range
  Key counted_span;
  Key lowest = static_cast<Key>(~Key{0});
  Key highest = 0;

  OGIVE_DEVICE void add(Key bits, bool selected) {
    const Key key = of_magnitudes ? magnitudes.key(bits) : keys.key(bits);
    if (!selected || static_cast<Key>(key - first_counted) > counted_span) return;
    lowest = detail::lesser(lowest, key);
    highest = detail::greater(highest, key);
  }

  /// `ranges` has one for each work-group. With `resume` it holds the results of earlier launches.
  template <class Group>
  OGIVE_DEVICE void store(const Group& group, detail::KeyRange* ranges, bool resume) const {
    const detail::KeyRange range = reduce(group, detail::KeyRange{lowest, highest}, Plus{});
    if (group.item() == 0) ranges[group.index()] = resume ? ranges[group.index()] + range : range;
  }
};

/// For a contiguous array with no masks, which can be read 16 bytes at a time.
template <class Key>
struct FindRange {
  static constexpr std::uint32_t max_group_size = 256;

  SampleStream<Key> samples;
  RunningRange<Key> start;
  detail::KeyRange* ranges;
  bool resume;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    RunningRange<Key> range = start;
    samples.for_each(group, group.index(), group.count(), [&](const auto& pack) {
      OGIVE_UNROLL
      for (const Key bits : pack.values) range.add(bits, true);
    });
    range.store(group, ranges, resume);
  }
};

template <class Key>
struct FindSelectedRange {
  static constexpr std::uint32_t max_group_size = 256;

  CellSource source;
  ArrayReader samples;
  GroupShares shares;
  RunningRange<Key> start;
  detail::KeyRange* ranges;
  bool resume;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    constexpr int n = samples_per_step;
    const Column* columns = source.prepare(group);
    RunningRange<Key> range = start;
    for_each_tile<n>(group, shares.of(group.index()), [&](const Tile& tile) {
      std::conditional_t<sizeof(Key) == 8, std::uint64_t, std::uint32_t> bits[n];
      samples.read<n>(tile, 0, bits);
      std::uint32_t cells[n] = {};
      source.select(columns, tile, cells);
      OGIVE_UNROLL
      for (int k = 0; k < n; ++k) range.add(static_cast<Key>(bits[k]), cells[k] == 0);
    });
    range.store(group, ranges, resume);
  }
};

detail::KeyRange key_range(Submission& submission, const detail::RangeJob& job) {
  const std::int64_t size = job.samples.elements.size;
  const Grid grid = submission.grid_to_reduce(size, sizeof(detail::KeyRange));
  auto* ranges = submission.scratch<detail::KeyRange>(grid.groups);
  detail::with_bits(job.samples.elements.width, [&]<class Key>(Key) {
    const DType dtype = job.samples.dtype();
    const auto keys = detail::KeyCode<Key>::of(dtype);
    const auto magnitudes = detail::MagnitudeCode<Key>::of(dtype);
    std::pair<Key, Key> counted(0, static_cast<Key>(~Key{0}));
    if (job.only_finite) counted = {keys.first_finite(), keys.last_finite()};
    if (job.of_magnitudes) counted = {1, magnitudes.greatest};
    const RunningRange<Key> start{keys, magnitudes, job.of_magnitudes, counted.first,
                                  static_cast<Key>(counted.second - counted.first)};
    if (job.masks.empty() && job.samples.elements.dense()) {
      return submission.for_each_sample_block<Key>(
          submission.operand(job.samples), size, [&](SampleStream<Key> block, std::int64_t first) {
            submission.launch(grid, FindRange<Key>{block, start, ranges, first > 0});
          });
    }
    CellFinder finder(submission, {}, job.masks, {&job.samples, 1});
    for (std::int64_t first = 0; first < size; first += finder.block()) {
      const std::int64_t count = std::min(finder.block(), size - first);
      finder.seek(first, count);
      Grid wider = grid;
      const CellSource source = finder.source({}, wider);
      submission.launch(
          wider, FindSelectedRange<Key>{source, finder.other(0), Passes().turns(first, count, grid), start,
                                        ranges, first > 0});
    }
  });
  std::vector<detail::KeyRange> found(grid.groups);
  submission.download(found.data(), ranges, found.size() * sizeof(detail::KeyRange));
  return std::reduce(found.begin(), found.end());
}

}  // namespace ogive::gpu
