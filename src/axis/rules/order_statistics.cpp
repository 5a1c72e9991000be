// Selection by counting, like radix select. Each wanted rank has an interval of keys that holds its sample.
// One histogram cuts every interval into even bins, and each interval shrinks to the bin that holds its rank,
// until it is a single key. Cutting keys, not values, takes the same few passes for any distribution.

#include "axis/rules/order_statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/storage.hpp"
#include "histogram/call.hpp"
#include "histogram/range.hpp"
#include "numeric/thresholds.hpp"
#include "ogive/histogram.hpp"

namespace ogive::detail {
namespace {

/// An interval gets one bin for this many samples, so that making the bin plan costs less than counting.
constexpr std::int64_t samples_per_bin = 64;
/// A 64-bit key takes 11 passes with the fewest bins, and 5 with the most.
constexpr std::int64_t min_interval_bins = 64;
constexpr std::int64_t max_interval_bins = 8192;

/// Both ends are included.
struct Interval {
  std::uint64_t first;
  std::uint64_t last;
};

Threshold threshold_of(const Format& format, Exact value, bool beyond) {
  int exponent = 0;
  const auto mantissa = static_cast<std::uint64_t>(std::frexp(std::abs(value), &exponent) * 0x1p64L);
  return threshold(format, Binary::of(value < 0, mantissa, exponent - 64), beyond);
}

void sort_without_repeats(std::vector<std::uint64_t>& keys) {
  std::ranges::sort(keys);
  keys.erase(std::ranges::unique(keys).begin(), keys.end());
}

}  // namespace

OrderStatistics::OrderStatistics(const Queue& queue, const ArrayView& samples, const Selection& selection,
                                 Exact lowest, Exact highest)
    : queue_(queue), samples_(samples), selection_(selection) {
  const Format format = Format::of(samples.dtype());
  const Threshold start = threshold_of(format, lowest, false);
  const Threshold end = threshold_of(format, highest, true);
  if (!start.exists || (end.exists && end.key <= start.key)) return;
  first_ = start.key;
  last_ = end.exists ? end.key - 1 : format.all_bits();
}

/// An axis over the whole range, with an inner edge at each of `cuts`, which are sorted and in range.
Axis OrderStatistics::axis_at(const Keys& cuts) const {
  const DType dtype = samples_.dtype();
  return with_bits(size_of(dtype), [&]<class Key>(Key) {
    const auto bits_of = [code = KeyCode<Key>::of(dtype)](std::uint64_t key) {
      return code.bits(static_cast<Key>(key));
    };
    std::vector<Key> edges(cuts.size() + 2, bits_of(last_));
    edges.front() = bits_of(first_);
    std::ranges::transform(cuts, edges.begin() + 1, bits_of);
    return Axis::from_edges({edges.data(), dtype, {std::ssize(edges)}});
  });
}

/// The number of samples below each cut, followed by the number of all samples in range.
std::vector<std::int64_t> OrderStatistics::count_below(const Keys& cuts) const {
  std::vector<std::int64_t> counts(cuts.size() + 1);
  histogram(queue_, samples_, axis_at(cuts), counts, {.selection = selection_}).wait();
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  return counts;
}

std::int64_t OrderStatistics::count() const {
  return first_ > last_ ? 0 : count_below({}).back();
}

std::vector<Exact> OrderStatistics::values_at(const std::vector<std::int64_t>& ranks,
                                              const Enough& enough) const {
  const auto bins = static_cast<std::uint64_t>(
      std::clamp(samples_.size() / samples_per_bin, min_interval_bins, max_interval_bins));
  std::vector<Interval> intervals(ranks.size(), {first_, last_});
  const auto bounds = [&](std::uint64_t Interval::* end) {
    std::vector<Exact> values(ranks.size());
    std::ranges::transform(intervals, values.begin(), [&](Interval keys) {
      return exact(value_of_key(samples_.dtype(), keys.*end).value_or(0.0));
    });
    return values;
  };
  while (std::ranges::any_of(intervals, [](Interval keys) { return keys.first < keys.last; })) {
    if (enough && enough(bounds(&Interval::first), bounds(&Interval::last))) break;
    Keys cuts;
    for (const auto [first, last] : intervals) {
      if (first == last) continue;
      // The first and last key get bins of their own, since a range often ends at a sample.
      cuts.insert(cuts.end(), {first + 1, last});
      const std::uint64_t step = (last - first) / bins + 1;
      for (std::uint64_t i = 1; i <= (last - first) / step; ++i) cuts.push_back(first + i * step);
    }
    sort_without_repeats(cuts);
    const std::vector<std::int64_t> below = count_below(cuts);
    for (std::size_t i = 0; i < ranks.size(); ++i) {
      auto& [first, last] = intervals[i];
      // Searching only the interval's own cuts shrinks it even if the samples change between the passes.
      const auto begin = std::ranges::upper_bound(cuts, first) - cuts.begin();
      const auto end = std::ranges::upper_bound(cuts, last) - cuts.begin();
      const auto next = std::upper_bound(&below[begin], &below[end], ranks[i]) - below.data();
      if (next > begin) first = cuts[next - 1];
      if (next < end) last = cuts[next] - 1;
    }
  }
  return bounds(&Interval::first);
}

std::vector<std::int64_t> OrderStatistics::ranks_of(const std::vector<Exact>& values) const {
  const Format format = Format::of(samples_.dtype());
  const auto in_range = [&](Threshold start) { return start.exists && start.key <= last_; };
  std::vector<Threshold> starts(values.size());
  Keys cuts;
  for (std::size_t i = 0; i < values.size(); ++i) {
    starts[i] = threshold_of(format, values[i], false);
    if (in_range(starts[i])) cuts.push_back(std::max(starts[i].key, first_));
  }
  sort_without_repeats(cuts);
  const std::vector<std::int64_t> below = count_below(cuts);
  std::vector<std::int64_t> ranks(values.size());
  std::ranges::transform(starts, ranks.begin(), [&](Threshold start) {
    return in_range(start) ? below[std::ranges::lower_bound(cuts, start.key) - cuts.begin()] : below.back();
  });
  return ranks;
}

double OrderStatistics::power_sum(int exponent, double centre, double scale) const {
  return detail::power_sum(queue_, samples_, axis_at({}), selection_, {exponent, centre, scale});
}

}  // namespace ogive::detail
