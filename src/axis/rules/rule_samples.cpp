// The entry point of the bin rules, for samples in one array.

#include "axis/rules/rule_samples.hpp"

#include <array>
#include <cmath>

#include "core/float_mode.hpp"
#include "histogram/range.hpp"
#include "numeric/exact.hpp"
#include "ogive/histogram.hpp"
#include "quantile/search_pass.hpp"

namespace ogive {
namespace detail {
namespace {

Accumulator sum_of_powers(const Queue& queue, const ArrayView& samples, const ArrayView& within,
                          const Selection& selection, const Power& power) {
  Accumulator total(queue, {1}, {Reduction::sum});
  const ArrayView numbers = samples.dtype() == DType::time64 ? samples.retyped(DType::int64) : samples;
  total.add(std::array{planned(samples, Axis::from_edges(within))},
            {.weights = numbers, .selection = selection}, power);
  return total;
}

class ArraySamples final : public RuleSamples {
 public:
  ArraySamples(const Queue& queue, const ArrayView& samples, const BinRuleOptions& options)
      : queue_(queue), samples_(samples), selection_(options.selection), extremes_(options.extremes) {}

  DType dtype() const override { return samples_.dtype(); }

  std::optional<std::int64_t> size() const override {
    return selection_.where || !selection_.nulls.empty() ? std::nullopt : std::optional(samples_.size());
  }

  std::optional<SampleRange> range() const override {
    const auto is_finite = [](const Number& limit) { return isfinite(exact(limit)); };
    if (extremes_ && is_finite(extremes_->lowest) && is_finite(extremes_->highest)) return extremes_;
    return finite_range(queue_, samples_, {selection_});
  }

  std::vector<std::int64_t> histogram(const ArrayView& edges) const override {
    std::vector<std::int64_t> counts(edges.size() - 1);
    ogive::histogram(queue_, samples_, Axis::from_edges(edges), counts, {.selection = selection_}).wait();
    return counts;
  }

  std::vector<std::uint64_t> quantile_keys(const std::optional<ArrayView>& within,
                                           const std::vector<double>& q) const override {
    std::vector<PlannedCoordinate> coordinates;
    if (within) coordinates.push_back(planned(samples_, Axis::from_edges(*within)));
    return search_quantiles(queue_, coordinates, samples_, {.selection = selection_}, q,
                            QuantileMethod::linear, true)
        .keys();
  }

  double power_sum(const ArrayView& within, const Power& power) const override {
    std::array<double, 1> sum{};
    sum_of_powers(queue_, samples_, within, selection_, power).round(0, sum).wait();
    return sum[0];
  }

 private:
  const Queue& queue_;
  const ArrayView& samples_;
  const Selection& selection_;
  const std::optional<SampleRange>& extremes_;
};

}  // namespace

Digits power_digits(const Queue& queue, const ArrayView& samples, const ArrayView& within,
                    const Selection& selection, const Power& power) {
  return sum_of_powers(queue, samples, within, selection, power).digits(0);
}

}  // namespace detail

BinChoice choose_bins(const Queue& queue, const ArrayView& samples, BinRule rule,
                      const BinRuleOptions& options) {
  detail::check_sample_type(samples.dtype(), "samples");
  for (const Event& event : options.after) event.wait();
  return detail::choose_bins(detail::ArraySamples(queue, samples, options), rule, options.range);
}

}  // namespace ogive
