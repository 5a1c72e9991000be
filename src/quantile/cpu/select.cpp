// Selects ranks in short rows, and among collected keys, on the CPU. Each thread takes whole rows or
// segments.

#include <algorithm>
#include <numeric>
#include <vector>

#include "core/storage.hpp"
#include "histogram/cpu/output.hpp"
#include "quantile/cpu/key_blocks.hpp"
#include "quantile/cpu/operations.hpp"
#include "quantile/interpolation.hpp"

namespace ogive::cpu {
namespace {

/// The work of selecting among keys, for each of them, in the units of Tuning::thread_grain.
constexpr std::int64_t work_per_key = 32;

/// One thread's quantiles of rows.
template <class Key>
class RowSelector {
 public:
  RowSelector(const detail::RowQuantilesJob& job, const detail::QuantileWriter& writer)
      : job_(job),
        writer_(writer),
        length_(job.samples.cells.batches.part_size),
        keys_(2 * length_),
        found_(2 * job.q.size()) {}

  void write(std::int64_t row) {
    const std::size_t count = read(row);
    const std::int64_t rows = job_.samples.cells.batches.parts;
    if (count == 0) {
      for (std::int64_t i = 0; i < std::ssize(job_.q); ++i) writer_.write_missing(i * rows + row);
      return;
    }
    if (count != planned_count_) plan(count);
    simd_select_ranks(sizeof(Key) == 8, keys_.data(), &keys_[length_], count, ranks_, found_.data());
    for (std::int64_t i = 0; i < std::ssize(places_); ++i) {
      const auto [index, fraction] = places_[i];
      writer_.write<detail::HostMath>(i * rows + row, found_[index], found_[index + (fraction > 0 ? 1 : 0)],
                                      fraction);
    }
  }

 private:
  /// Reads the keys of the row's selected numbers, and returns how many. That is 0 if a NaN spoils them.
  std::size_t read(std::int64_t row) {
    const auto first_number = static_cast<Key>(writer_.code.first_number);
    std::size_t count = 0;
    bool has_nan = false;
    for_each_block(
        row * length_, (row + 1) * length_, block_samples, [&](std::int64_t first, std::int64_t size) {
          Block<std::uint8_t> kept;
          const bool keeps_all = select(job_.samples.cells.masks, first, size, kept.data()) == size;
          const std::span<Key> keys(&keys_[count], size);
          simd_read_keys(job_.samples.values, first, size, keys.data());
          Key nans = 0;
          for (const Key key : keys) nans |= (key - first_number) & ~key;  // the top bit is set by a borrow
          if (keeps_all && nans >> (8 * sizeof(Key) - 1) == 0) {
            count += size;
            return;
          }
          for (std::int64_t i = 0; i < size; ++i) {
            const Key key = keys[i];
            const bool is_kept = keeps_all || kept[i] != 0;
            keys_[count] = key;
            count += is_kept && key >= first_number ? 1 : 0;
            has_nan = has_nan || (is_kept && key < first_number);
          }
        });
    return has_nan && !job_.skip_nan ? 0 : count;
  }

  /// Lists the ranks that a row of `count` values needs.
  void plan(std::size_t count) {
    planned_count_ = count;
    places_.clear();
    ranks_.clear();
    for (const double q : job_.q) {
      const auto position =
          detail::position_of<detail::HostMath>(job_.method, static_cast<std::int64_t>(count), q);
      places_.push_back(position);
      for (const std::int64_t rank : {position.lower, position.upper()})
        ranks_.push_back(static_cast<std::uint32_t>(rank));
    }
    std::ranges::sort(ranks_);
    ranks_.erase(std::ranges::unique(ranks_).begin(), ranks_.end());
    for (detail::RankPosition& place : places_)
      place.lower = std::ranges::lower_bound(ranks_, place.lower) - ranks_.begin();
  }

  const detail::RowQuantilesJob& job_;
  const detail::QuantileWriter& writer_;
  std::int64_t length_;
  std::vector<Key> keys_;  ///< a row, and as much spare room
  std::size_t planned_count_ = 0;
  std::vector<std::uint32_t> ranks_;
  std::vector<detail::RankPosition> places_;  ///< of each quantile, among `ranks_`
  std::vector<std::uint64_t> found_;
};

/// Calls `visit(begin, end, worker)` for runs of `count` rows or segments. Unlike Pieces, a run may be just
/// one.
template <class Visit>
void for_each_run(std::int64_t count, int workers, Visit visit) {
  const std::int64_t length = detail::ceil_div(count, 16 * workers);
  parallel_for(detail::ceil_div(count, length), workers, [&](std::int64_t run, int worker) {
    visit(run * length, std::min(count, (run + 1) * length), worker);
  });
}

}  // namespace

void row_quantiles(const detail::RowQuantilesJob& job, const Resources& resources) {
  const detail::Batches& rows = job.samples.cells.batches;
  const int workers = static_cast<int>(
      std::min<std::int64_t>(rows.parts, resources.workers_for(work_per_key * job.samples.cells.samples())));
  detail::with_bits(job.results.elements.width, [&]<class Bits>(Bits) {
    Output<Bits> output(job.results.elements, false, resources.memory);
    const auto writer = detail::QuantileWriter::of(job.method, job.samples.values.dtype(),
                                                   job.results.dtype(), output.data(), job.neighbours);
    detail::with_key(job.samples.values.dtype(), [&]<class Key>(Key) {
      std::vector<RowSelector<Key>> selectors(workers, RowSelector<Key>(job, writer));
      for_each_run(rows.parts, workers, [&](std::int64_t begin, std::int64_t end, int worker) {
        for (std::int64_t row = begin; row < end; ++row) {
          selectors[worker].write(row);
          poll_after_block((row + 1) * rows.part_size, rows.part_size);
        }
      });
    });
    output.commit();
  });
}

void select_keys(const detail::SelectJob& job, const Resources& resources) {
  const detail::Segments& segments = job.segments;
  const detail::Bracket& last = segments.brackets[segments.count - 1];
  const int workers = static_cast<int>(
      std::min<std::int64_t>(segments.count, resources.workers_for(work_per_key * (last.start + last.size))));
  detail::with_key(job.dtype, [&]<class Key>(Key) {
    std::vector<Key> spare(std::size_t{job.longest} * workers);
    for_each_run(segments.count, workers, [&](std::int64_t begin, std::int64_t end, int worker) {
      for (std::int64_t i = begin; i < end; ++i) {
        const std::uint32_t first = segments.rank_starts[i];
        simd_select_ranks(sizeof(Key) == 8, static_cast<Key*>(segments.keys) + segments.brackets[i].start,
                          &spare[std::size_t{job.longest} * worker], segments.brackets[i].size,
                          {segments.ranks + first, segments.rank_starts[i + 1] - first},
                          segments.found + first);
      }
    });
  });
}

}  // namespace ogive::cpu
