// The entry point of quantile. Short rows are selected where they lie, and all else by a search (search.hpp).

#include "ogive/quantile.hpp"

#include <algorithm>

#include "core/backend.hpp"
#include "core/float_mode.hpp"
#include "core/text.hpp"
#include "quantile/search_pass.hpp"

namespace ogive {
namespace {

using detail::refuse;

/// A weighted search keeps a few kilobytes for each row, so it takes this many at a time.
constexpr std::int64_t max_weighted_rows = 4096;

void check_result_type(DType values, DType results, QuantileMethod method) {
  const bool has_own = (is_floating(values) && !detail::is_float8(values)) || values == DType::time64 ||
                       method <= QuantileMethod::nearest;
  if (results == values ? has_own : results == DType::float64 && values != DType::time64) return;
  refuse<UnsupportedType>(
      "results",
      {"dtype ", has_own ? name(values) : "float64", has_own && values < DType::float64 ? " or float64" : ""},
      name(results));
}

bool suits_rows(const Queue& queue, const detail::Batches& rows) {
  const detail::Backend& backend = detail::backend_of(queue);
  if (rows.part_size == 0) return false;
  if (queue.device() == Device{}) return rows.part_size <= backend.tuning.segment_keys;
  return !backend.may_wait() || detail::one_worker_takes_a_row(rows, backend.tuning);
}

/// Calls `visit(values, options, first_row)` for groups of rows, in order.
template <class Visit>
void for_each_group_of_rows(const ArrayView& values, const HistogramOptions& options, std::int64_t first_row,
                            Visit visit) {
  const Shape& shape = values.shape();
  const std::int64_t rows = detail::product(std::span(shape).first(options.batch_dimensions));
  if (!options.weights || rows <= max_weighted_rows) return visit(values, options, first_row);
  const auto dimension =
      std::ranges::find_if(shape, [](std::int64_t length) { return length > 1; }) - shape.begin();
  const std::int64_t half = shape[dimension] / 2;
  for (const auto& range :
       {std::pair<std::int64_t, std::int64_t>{0, half}, {half, shape[dimension] - half}}) {
    const auto cut = [&](const ArrayView& array) {
      Shape smaller = shape;
      smaller[dimension] = range.second;
      return array.restrided(smaller, array.strides(), range.first * array.strides()[dimension]);
    };
    HistogramOptions own = options;
    own.weights = cut(*options.weights);
    if (own.selection.where) own.selection.where = cut(*own.selection.where);
    for (ArrayView& flags : own.selection.nulls) flags = cut(flags);
    for_each_group_of_rows(cut(values), own, first_row + range.first * (rows / shape[dimension]), visit);
  }
}

}  // namespace

Event quantile(const Queue& queue, const ArrayView& values, const std::vector<double>& q,
               const ArrayView& results, const QuantileOptions& options) {
  detail::check_sample_type(values.dtype(), "values");
  check_result_type(values.dtype(), results.dtype(), options.method);
  return detail::find_quantiles(queue, values, q, results, options, nullptr);
}

Event detail::find_quantiles(const Queue& queue, const ArrayView& values, const std::vector<double>& q,
                             const ArrayView& results, const QuantileOptions& options,
                             Neighbours* neighbours) {
  const detail::IeeeMode ieee;
  const HistogramOptions how{.weights = options.weights,
                             .selection = options.selection,
                             .batch_dimensions = options.batch_dimensions,
                             .after = options.after};
  const std::int64_t rows = detail::product(detail::check_values(queue, {}, values, how));
  detail::check_quantiles(q);
  if (options.weights && options.method != QuantileMethod::inverted_cdf)
    refuse("method", "inverted_cdf, the only one that takes weights", "another");
  const check::Arguments output{"results", results};
  check::size(output, std::ssize(q) * rows);
  check::writable(output);
  check::on_device_or_host(queue, output);
  check::Arguments inputs{{"values", values}, {"weights", options.weights}};
  detail::check_selection(values, options.selection, inputs);
  check::no_overlap(inputs, output);
  if (results.size() == 0) return detail::join_events(queue, options.after, {});
  detail::check_quantile_weights(queue, how);

  const detail::FlatOrder order(values, options.batch_dimensions);
  const detail::HistogramJob cells = detail::job_of({}, how, order);
  const bool may_fail =
      detail::missing_bits(results.dtype()) == 0 && !cells.masks.empty() && backend_of(queue).may_wait();
  if (!options.weights && !may_fail && suits_rows(queue, order.batches())) {
    return detail::backend_of(queue).row_quantiles(
        {{cells, order.over(values)}, q, options.method, options.skip_nan, detail::flat(results), neighbours},
        options.after);
  }
  const Queue host = cpu_queue();
  const ArrayView all = host.allocate(results.dtype(), {std::ssize(q), rows});
  for_each_group_of_rows(
      values, how, 0, [&](const ArrayView& some, const HistogramOptions& own, std::int64_t first_row) {
        const detail::QuantileSearch search =
            detail::search_quantiles(queue, {}, some, own, q, options.method, options.skip_nan);
        const ArrayView found = host.allocate(results.dtype(), {std::ssize(q), search.settings().cells});
        search.write(found, neighbours);
        host.copy(found, all.restrided(found.shape(), all.strides(), first_row * size_of(all.dtype())));
      });
  return (results.device() == Device{} ? host : queue).copy(all.restrided(results.shape(), {}), results);
}

std::vector<double> quantile(const ArrayView& values, const std::vector<double>& q,
                             const QuantileOptions& options) {
  const Queue queue = cpu_queue();
  std::vector<double> results(q.size() *
                              detail::product(detail::check_values(
                                  queue, {}, values, {.batch_dimensions = options.batch_dimensions})));
  quantile(queue, values, q, results, options);
  return results;
}

}  // namespace ogive
