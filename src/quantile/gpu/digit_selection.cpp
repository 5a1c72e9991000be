// Radix select in long rows, for a call that may not wait for the host to plan a search. Each wanted rank has
// a range of keys that holds its value. A pass counts the keys of each range by their next digit, and a small
// kernel narrows the range to the digit that holds the rank. The number of passes depends only on the dtype:
// three for 32 bits. Limited by memory bandwidth, or with many quantiles by a comparison with each range.

#include <algorithm>
#include <bit>

#include "histogram/gpu/cell_finder.hpp"
#include "quantile/gpu/key_reader.hpp"
#include "quantile/gpu/operations.hpp"
#include "quantile/gpu/row_quantiles.hpp"

namespace ogive::gpu {

/// A wanted value. Its range starts at `first`, and `rank` counts from there.
struct DigitTarget {
  std::uint64_t first;
  std::uint64_t rank;
  double fraction;  ///< of its quantile, or negative if that is NaN
};

/// One pass. Targets with the same range share the counters of the first of them.
struct DigitPass {
  const DigitTarget* targets;  ///< for each row, two for each quantile. Null in the first pass, of one range.
  std::uint32_t target_count;
  std::uint32_t shift;
  std::uint32_t digits;
  std::uint64_t* counters;  ///< for each row: `digits` for each range, and then one for NaN

  OGIVE_PORTABLE std::uint32_t ranges() const { return targets != nullptr ? target_count : 1; }
  OGIVE_PORTABLE std::uint32_t row_counters() const { return ranges() * digits + 1; }
  OGIVE_PORTABLE std::uint64_t first_key(std::int64_t row, std::uint32_t target) const {
    return targets != nullptr ? targets[row * target_count + target].first : 0;
  }
  OGIVE_PORTABLE std::uint32_t range_of(std::int64_t row, std::uint32_t target) const {
    std::uint32_t range = 0;
    while (first_key(row, range) != first_key(row, target)) ++range;
    return range;
  }
};

template <class Key>
struct CountDigits {
  static constexpr std::uint32_t max_group_size = 1024;
  static constexpr int n = samples_per_step;
  static constexpr std::uint32_t max_ranges = 32;
  /// Shared memory starts with each range's first key, and whether it has counters of its own.
  static constexpr std::uint32_t header_bytes = max_ranges * (sizeof(Key) + 4);

  CellSource source;
  GroupShares shares;
  KeyReader<Key> reader;
  DigitPass pass;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    const Column* columns = source.prepare(group);
    Key* firsts = shared_array<Key>(group);
    auto* is_counted = shared_array<std::uint32_t>(group, max_ranges * sizeof(Key));
    auto* counters = shared_array<std::uint32_t>(group, header_bytes);
    shares.for_each_pass(group.index(), [&](std::uint32_t row, const Share& share) {
      for (std::uint32_t i = group.item(); i < pass.ranges(); i += group.size()) {
        firsts[i] = static_cast<Key>(pass.first_key(row, i));
        is_counted[i] = pass.range_of(row, i) == i ? 1 : 0;
      }
      fill_shared(group, counters, pass.row_counters(), 0);
      group.barrier();
      std::uint32_t nans = 0;
      for_each_tile<n>(group, share, [&](const Tile& tile) {
        Key keys[n];
        reader.read(tile, keys);
        std::uint32_t cells[n] = {};
        source.select(columns, tile, cells);
        OGIVE_EACH_SAMPLE
        for (int k = 0; k < n; ++k) nans += cells[k] == 0 && keys[k] < reader.code.first_number ? 1 : 0;
        OGIVE_NO_UNROLL
        for (std::uint32_t range = 0; range < pass.ranges(); ++range) {
          if (is_counted[range] == 0) continue;
          const Key first = firsts[range];
          OGIVE_EACH_SAMPLE
          for (int k = 0; k < n; ++k) {
            const Key digit = static_cast<Key>(keys[k] - first) >> pass.shift;
            if (digit < pass.digits && cells[k] == 0)
              Group::add_shared(counters + range * pass.digits + digit, 1);
          }
        }
      });
      if (nans != 0) Group::add_shared(counters + pass.row_counters() - 1, nans);
      group.barrier();
      std::uint64_t* totals = pass.counters + std::int64_t{row} * pass.row_counters();
      for (std::uint32_t i = group.item(); i < pass.row_counters(); i += group.size()) {
        if (counters[i] != 0) Group::add_global(totals + i, counters[i]);
      }
      group.barrier();
    });
  }
};

/// A work-group for each target. Each work-item sums a run of the counters, and the first then finds the
/// digit.
struct ChooseDigits {
  static constexpr std::uint32_t max_group_size = 64;

  DigitPass pass;
  RowQuantiles wanted;
  DigitTarget* narrowed;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    auto* sums = shared_array<std::uint64_t>(group);
    const std::uint32_t run = detail::ceil_div(pass.digits, group.size());
    for (std::int64_t i = group.index(); i < std::int64_t{wanted.rows} * pass.target_count;
         i += group.count()) {
      const std::int64_t row = i / pass.target_count;
      const auto number = static_cast<std::uint32_t>(i % pass.target_count);
      const std::uint64_t* counters =
          pass.counters + row * pass.row_counters() + std::int64_t{pass.range_of(row, number)} * pass.digits;
      std::uint64_t sum = 0;
      for (std::uint32_t k = group.item() * run; k < detail::lesser(pass.digits, (group.item() + 1) * run);
           ++k)
        sum += counters[k];
      group.barrier();
      sums[group.item()] = sum;
      group.barrier();
      if (group.item() == 0) {
        const DigitTarget target =
            pass.targets != nullptr ? pass.targets[i] : start(group, sums, counters[pass.digits], number);
        narrowed[i] = narrow(target, sums, run, counters);
      }
    }
  }

  OGIVE_DEVICE DigitTarget narrow(DigitTarget target, const std::uint64_t* sums, std::uint32_t run,
                                  const std::uint64_t* counters) const {
    std::uint32_t digit = 0;
    for (; digit + run < pass.digits && sums[digit / run] <= target.rank; digit += run)
      target.rank -= sums[digit / run];
    for (; digit + 1 < pass.digits && counters[digit] <= target.rank; ++digit) target.rank -= counters[digit];
    target.first += std::uint64_t{digit} << pass.shift;
    return target;
  }

  /// NaN has the lowest keys, so a rank among the numbers comes after them all.
  template <class Group>
  OGIVE_DEVICE DigitTarget start(const Group& group, const std::uint64_t* sums, std::uint64_t nans,
                                 std::uint32_t number) const {
    std::uint64_t all = 0;
    for (std::uint32_t k = 0; k < group.size(); ++k) all += sums[k];
    if (wanted.is_missing(all - nans, nans != 0)) return {0, 0, -1};
    const auto position = detail::position_of<Group>(
        wanted.writer.method, static_cast<std::int64_t>(all - nans), wanted.q[number / 2]);
    return {0, nans + (number % 2 == 0 ? position.lower : position.upper()), position.fraction};
  }
};

struct WriteChosenQuantiles {
  static constexpr std::uint32_t max_group_size = 256;

  const DigitTarget* targets;
  RowQuantiles wanted;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    for_each_index(group, std::int64_t{wanted.rows} * wanted.count, [&](std::int64_t i) {
      const std::int64_t index =
          wanted.first_result + i % wanted.count * wanted.result_stride + i / wanted.count;
      const DigitTarget& lower = targets[2 * i];
      if (lower.fraction < 0) return wanted.writer.write_missing(index);
      wanted.writer.write<Group>(index, lower.first, targets[2 * i + 1].first, lower.fraction);
    });
  }
};

namespace {

/// Wider digits would save no pass over keys of 32 bits.
constexpr int max_first_digit_bits = 12;
constexpr int max_digit_bits = 11;

template <class Key>
class DigitSelector {
 public:
  using Count = CountDigits<Key>;

  DigitSelector(Submission& submission, const detail::RowQuantilesJob& job)
      : submission_(submission),
        job_(job),
        finder_(submission, {}, job.samples.cells.masks, {&job.samples.values, 1}),
        room_((finder_.tuning().limits.shared_bytes - Count::header_bytes) / 4 - 1),
        most_targets_(2 * std::min<std::int64_t>(std::ssize(job.q), Count::max_ranges / 2)),
        counters_(submission.scratch<std::uint64_t>(rows() * ((most_targets_ << max_digit_bits) + 1))),
        targets_(submission.scratch<DigitTarget>(2 * rows() * most_targets_)) {}

  void write(const detail::QuantileWriter& writer) {
    for (std::int64_t done = 0; done < std::ssize(job_.q); done += most_targets_ / 2) {
      const RowQuantiles wanted = RowQuantiles::of(job_, writer, done, most_targets_ / 2, 0, rows());
      DigitPass pass{nullptr, 2 * wanted.count, 8U * size_of(job_.samples.values.dtype()), 0, counters_};
      for (int turn = 0; pass.shift > 0; ++turn) {
        const int most = std::min(turn == 0 ? max_first_digit_bits : max_digit_bits,
                                  detail::bit_width(room_ / pass.ranges()) - 1);
        const std::uint32_t bits = std::min<std::uint32_t>(most, pass.shift);
        pass.shift -= bits;
        pass.digits = 1U << bits;
        count(pass);
        DigitTarget* narrowed = targets_ + turn % 2 * rows() * most_targets_;
        Grid grid = grid_for(rows() * pass.target_count, 1, ChooseDigits::max_group_size);
        grid.shared_bytes = grid.group_size * sizeof(std::uint64_t);
        submission_.launch(grid, ChooseDigits{pass, wanted, narrowed});
        pass.targets = narrowed;
      }
      submission_.launch(submission_.grid_over(rows() * wanted.count),
                         WriteChosenQuantiles{pass.targets, wanted});
    }
  }

 private:
  std::int64_t rows() const { return job_.samples.cells.batches.parts; }

  void count(const DigitPass& pass) {
    submission_.zero(counters_, rows() * pass.row_counters() * sizeof *counters_);
    const Passes passes(job_.samples.cells, 1);
    const std::int64_t samples = job_.samples.cells.samples();
    for (std::int64_t first = 0; first < samples; first += finder_.block()) {
      const std::int64_t length = std::min(finder_.block(), samples - first);
      finder_.seek(first, length);
      Grid grid = finder_.grid_over(length, Count::n);
      grid.shared_bytes = Count::header_bytes + 4 * pass.row_counters();
      const CellSource source = finder_.source({}, grid);
      const KeyReader<Key> reader{finder_.other(0),
                                  detail::WideKeyCode<Key>::of(job_.samples.values.dtype())};
      submission_.launch(grid, Count{source, passes.turns(first, length, grid), reader, pass});
    }
  }

  Submission& submission_;
  const detail::RowQuantilesJob& job_;
  CellFinder finder_;
  std::uint32_t room_;  ///< for counters in shared memory
  std::int64_t most_targets_;
  std::uint64_t* counters_;
  DigitTarget* targets_;  ///< two arrays, which the passes read and write in turn
};

}  // namespace

void select_by_digits(Submission& submission, const detail::RowQuantilesJob& job) {
  const DType dtype = job.samples.values.dtype();
  const Output output(submission, job.results, false);
  detail::with_key(dtype, [&]<class Key>(Key) {
    DigitSelector<Key>(submission, job)
        .write(detail::QuantileWriter::of(job.method, dtype, job.results.dtype(), output.data(),
                                          job.neighbours));
  });
  output.commit();
}

}  // namespace ogive::gpu
