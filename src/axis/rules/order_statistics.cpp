#include "axis/rules/order_statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "histogram/range.hpp"
#include "numeric/thresholds.hpp"
#include "ogive/queue.hpp"

namespace ogive::detail {
namespace {

Threshold threshold_of(const Format& format, Exact value, bool beyond) {
  int exponent = 0;
  const auto mantissa = static_cast<std::uint64_t>(frexp(abs(value), &exponent) * 0x1p64);
  return threshold(format, Binary::of(value < 0, mantissa, exponent - 64), beyond);
}

void sort_without_repeats(std::vector<std::uint64_t>& keys) {
  std::ranges::sort(keys);
  keys.erase(std::ranges::unique(keys).begin(), keys.end());
}

}  // namespace

OrderStatistics::OrderStatistics(const RuleSamples& samples, Exact lowest, Exact highest, bool covers_all)
    : samples_(samples), covers_all_(covers_all) {
  const Format format = Format::of(samples.dtype());
  const Threshold start = threshold_of(format, lowest, false);
  const Threshold end = threshold_of(format, highest, true);
  if (!start.exists || (end.exists && end.key <= start.key)) return;
  first_ = start.key;
  last_ = end.exists ? end.key - 1 : format.all_bits();
}

/// Edges over the whole range, with an inner one at each of `cuts`, which are sorted and in range.
ArrayView OrderStatistics::edges_at(const Keys& cuts) const {
  const DType dtype = samples_.dtype();
  const auto code = WideKeyCode<std::uint64_t>::of(dtype);
  ArrayView edges = cpu_queue().allocate(dtype, {std::ssize(cuts) + 2});
  for (std::int64_t i = 0; i < edges.size(); ++i)
    store_bits(edges.data(), i, size_of(dtype),
               code.bits(i == 0                 ? first_
                         : i > std::ssize(cuts) ? last_
                                                : cuts[i - 1]));
  return edges;
}

/// The number of samples below each cut, followed by the number of all samples in range.
std::vector<std::int64_t> OrderStatistics::count_below(const Keys& cuts) const {
  std::vector<std::int64_t> counts = samples_.histogram(edges_at(cuts));
  counts.resize(cuts.size() + 1);
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  return counts;
}

std::int64_t OrderStatistics::count() const {
  if (const std::optional<std::int64_t> size = samples_.size(); size && covers_all_) return *size;
  return first_ > last_ ? 0 : count_below({}).back();
}

std::vector<Exact> OrderStatistics::beside(const std::vector<double>& q) const {
  Keys keys = samples_.quantile_keys(covers_all_ ? std::nullopt : std::optional(edges_at({})), q);
  keys.resize(2 * q.size());
  std::vector<Exact> values(keys.size());
  std::ranges::transform(keys, values.begin(), [&](std::uint64_t key) {
    return exact(value_of_key(samples_.dtype(), key).value_or(0.0));
  });
  return values;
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
  return samples_.power_sum(edges_at({}), {exponent, centre, scale});
}

}  // namespace ogive::detail
