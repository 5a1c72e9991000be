// The entry point of summarize: one accumulator for the counts, sums and extremes, and one search for the
// quantiles.

#include <algorithm>

#include "core/float_mode.hpp"
#include "core/text.hpp"
#include "ogive/statistics.hpp"
#include "quantile/search_pass.hpp"
#include "statistics/value_accumulator.hpp"

namespace ogive {
namespace {

Statistic kind_of(const Summary& summary) {
  const auto* named = std::get_if<Statistic>(&summary.statistic);
  return named != nullptr ? *named : Statistic::median;
}

bool is_unsigned(DType dtype) {
  return sum_dtype(dtype) == DType::uint64;
}

}  // namespace

DType statistic_dtype(Statistic statistic, DType values, std::optional<DType> weights) {
  switch (statistic) {
    case Statistic::count: return DType::int64;
    case Statistic::minimum:
    case Statistic::maximum: return values;
    case Statistic::median: return values == DType::time64 ? values : DType::float64;
    case Statistic::sum:
      if (values >= DType::float16 || weights >= DType::float16) return DType::float64;
      return is_unsigned(values) && is_unsigned(weights.value_or(values)) ? DType::uint64 : DType::int64;
    default: return DType::float64;
  }
}

Event summarize(const Queue& queue, const std::vector<Coordinate>& coordinates, const ArrayView& values,
                const std::vector<Summary>& summaries, const SummaryOptions& options) {
  const detail::IeeeMode ieee;
  const std::vector<detail::PlannedCoordinate> plans = detail::planned(coordinates, false);
  const HistogramOptions how{.weights = options.weights,
                             .selection = options.selection,
                             .batch_dimensions = options.batch_dimensions,
                             .after = options.after};
  const Shape shape = detail::check_values(queue, plans, values, how);
  const std::optional<DType> weights =
      options.weights ? std::optional(options.weights->dtype()) : std::nullopt;
  check::Arguments inputs{{"values", values}, {"weights", options.weights}};
  for (const Coordinate& coordinate : coordinates) inputs.add({"samples", coordinate.samples});
  detail::check_selection(values, options.selection, inputs);

  detail::Reductions reductions;
  std::vector<double> q;
  for (const Summary& summary : summaries) {
    reductions.include(kind_of(summary), values.dtype(), options.ddof);
    const auto* share = std::get_if<double>(&summary.statistic);
    if (kind_of(summary) == Statistic::median) q.push_back(share != nullptr ? *share : 0.5);
    const check::Arguments output{"results", summary.results};
    check::dtype(output, statistic_dtype(kind_of(summary), values.dtype(), weights));
    check::size(output, detail::product(shape));
    check::writable(output);
    check::on_device_or_host(queue, output);
    check::no_overlap(inputs, output);
  }
  detail::check_quantiles(q);
  if (detail::product(shape) == 0 || summaries.empty()) return detail::join_events(queue, options.after, {});

  const ArrayView quantiles = cpu_queue().allocate(statistic_dtype(Statistic::median, values.dtype()),
                                                   {std::ssize(q), detail::product(shape)});
  if (!q.empty()) {
    detail::check_quantile_weights(queue, how);
    const auto method = weights ? QuantileMethod::inverted_cdf : QuantileMethod::linear;
    detail::search_quantiles(queue, plans, values, how, q, method, options.skip_nan).write(quantiles);
  }
  detail::OrderedQueue steps{queue};
  if (q.size() < summaries.size()) {
    detail::ValueAccumulator cells(queue, shape, reductions, values.dtype());
    cells.add(plans, values, how, options.skip_nan, true);
    // An integer sum may overflow, so sums come before anything else is written.
    for (const bool sums : {true, false}) {
      for (const Summary& summary : summaries) {
        if (kind_of(summary) != Statistic::median && (kind_of(summary) == Statistic::sum) == sums)
          cells.write(kind_of(summary), options.ddof, summary.results);
      }
    }
    steps = cells.steps();
  }
  std::int64_t row = 0;
  for (const Summary& summary : summaries) {
    if (kind_of(summary) == Statistic::median)
      steps.copy(quantiles.rows(row++, 1).restrided(summary.results.shape(), {}), summary.results);
  }
  return steps.last;
}

}  // namespace ogive
