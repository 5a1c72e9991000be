#include "kde/arguments.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/text.hpp"
#include "histogram/call.hpp"
#include "kde/point_stages.hpp"
#include "numeric/exact.hpp"
#include "ogive/histogram.hpp"
#include "ogive/range.hpp"

namespace ogive::detail {
namespace {

constexpr std::int64_t max_dimensions = std::int64_t{1} << 20;
constexpr std::int64_t central_rows = 63;  ///< odd, so that the median is a sample

void check_period(const KdeOptions& options, std::int64_t d) {
  if (!options.period.empty() && std::ssize(options.period) != d)
    refuse("period", {"one for each of ", d, " dimensions"}, options.period.size());
  for (std::size_t j = 0; j < options.period.size(); ++j) {
    const double period = options.period[j];
    if (!(period >= 0 && std::isfinite(period))) refuse("period", "a positive finite number", period);
    if (period > 0 && !options.bounds.empty() &&
        (isfinite(Exact{options.bounds[j].low}) || isfinite(Exact{options.bounds[j].high})))
      refuse("period", "an axis with no bounds", {"both for axis ", j}, "an axis either wraps or reflects");
  }
}

void check_factors(const Queue& queue, const ArrayView& factors, std::int64_t n, const Events& after) {
  if (factors.dtype() >= DType::time64)
    refuse<UnsupportedType>("factors", "real numbers", name(factors.dtype()));
  check::ndim({"factors", factors}, 1);
  check::on_device_or_host(queue, {"factors", factors});
  if (factors.size() != n)
    refuse("factors", {"a size of ", n}, factors.size(), "give one for each row of the samples");
  check_factor_values(queue, factors, after);
}

/// The number of values that are not from `low` to `high`.
std::int64_t count_outside(const Queue& queue, const ArrayView& values, double low, double high,
                           const Events& after) {
  std::array<std::int64_t, 1> inside{};
  histogram(queue, values, Axis::from_edges(std::array{low, high}), inside, {.after = after}).wait();
  return values.size() - inside[0];
}

}  // namespace

ArrayView as_points(std::string_view label, const ArrayView& array) {
  check::max_ndim({label, array}, 2);
  if (array.ndim() == 2) return array;
  const std::int64_t width = size_of(array.dtype());
  return array.restrided({array.size(), 1}, {array.ndim() == 1 ? array.strides()[0] : width, width});
}

ArrayView check_samples(const Queue& queue, const ArrayView& samples,
                        const std::optional<ArrayView>& weights) {
  kde_result_dtype(samples.dtype(), samples.dtype());
  ArrayView points = as_points("samples", samples);
  if (samples.size() == 0) {
    refuse("samples", "a size of at least 1", "0", "a density needs samples, so pass some");
  }
  if (points.shape()[1] > max_dimensions) {
    refuse("samples", {"at most ", max_dimensions, " dimensions"}, {"shape ", describe(samples.shape())},
           "samples are rows, so it may need transposing");
  }
  if (weights) check_real_weights(weights->dtype());
  check::ndim({"weights", weights}, 1);
  if (weights && weights->size() != points.shape()[0]) {
    refuse("weights", {"a size of ", points.shape()[0]}, weights->size(),
           "give one for each row of the samples");
  }
  check::on_device_or_host(queue, {{"samples", samples}, {"weights", weights}});
  return points;
}

ArrayView column_of(const ArrayView& points, std::int64_t j) {
  return points.restrided({points.shape()[0]}, {points.strides()[0]}, j * points.strides()[1]);
}

ArrayView check_queries(const ArrayView& samples, const ArrayView& queries) {
  ArrayView points = as_points("queries", queries);
  if (points.shape()[1] != samples.shape()[1]) {
    refuse("queries", {"shape (m, ", samples.shape()[1], "), the dimension of the samples"},
           describe(queries.shape()), "both have a point in each row, so one may need transposing");
  }
  return points;
}

void check_factor_values(const Queue& queue, const ArrayView& factors, const Events& after) {
  if (const std::int64_t outside = count_outside(queue, factors, 1 / max_factor, max_factor, after);
      outside > 0)
    refuse("factors", "numbers from 1e-6 to 1e6", {outside, " outside that range"},
           "each multiplies the bandwidth of one sample");
}

void check_weight_values(const Queue& queue, const ArrayView& weights) {
  check_real_weights(weights.dtype());
  throw_data_errors(count_outside(queue, weights, 0, largest<double>, {}) > 0 ? bad_weight : 0);
}

void check_tolerance(double tolerance) {
  if (!(tolerance >= 0 && tolerance < 1))
    refuse("tolerance", "a number from 0 to below 1, such as 1e-4", tolerance);
}

void check_options(const Queue& queue, const ArrayView& samples, const KdeOptions& options) {
  const std::int64_t d = samples.shape()[1];
  check_tolerance(options.tolerance);
  if (!options.bounds.empty() && std::ssize(options.bounds) != d)
    refuse("bounds", {"limits for each of ", d, " dimensions"}, options.bounds.size());
  for (const Interval& bounds : options.bounds) {
    const Exact low = bounds.low;
    const Exact high = bounds.high;
    if (!(low < high)) refuse("bounds", "a low limit below the high one", {"[", low, ", ", high, "]"});
  }
  check_period(options, d);
  if (!options.bandwidth.rule()) options.bandwidth.deviations(d);
  if (options.adaptive && options.factors)
    refuse("factors", "none with adaptive, which chooses them", "some");
  if (options.factors) check_factors(queue, *options.factors, samples.shape()[0], options.after);
}

void check_result(const Queue& queue, const check::Arguments& inputs, const check::Argument& result,
                  DType dtype, std::int64_t size) {
  const check::Arguments output{result};
  check::dtype(output, dtype);
  check::size(output, size);
  check::writable(output);
  check::on_device_or_host(queue, inputs);
  check::on_device_or_host(queue, output);
  check::no_overlap(inputs, output);
}

std::int64_t check_grid(const Shape& shape, const ArrayView& samples) {
  const std::int64_t size = grid_size(shape);
  if (std::ssize(shape) == samples.shape()[1]) return size;
  refuse("shape", {"a length for each of the ", samples.shape()[1], " dimensions of the samples"},
         describe(shape), "samples are rows, so they may need transposing");
}

std::int64_t grid_size(const Shape& shape) {
  if (shape.empty() || shape.size() > GridPoints::max_dimensions)
    refuse("shape", "a grid of 1 to 3 dimensions", describe(shape), "kde takes any points");
  double size = 1;
  for (const std::int64_t length : shape) {
    if (length < 1) refuse("shape", "at least 1 point on each axis", describe(shape));
    size *= static_cast<double>(length);
  }
  if (size > max_grid_points) refuse("shape", {"at most ", max_grid_points, " points"}, describe(shape));
  return static_cast<std::int64_t>(size);
}

SampleRange finite_range(const Queue& queue, const ArrayView& samples, const Events& after) {
  // sample_range would refuse NaN with a message about histograms, so count the finite values first.
  if (count_outside(queue, samples, -largest<double>, largest<double>, after) > 0)
    throw_data_errors(sample_not_finite);
  return sample_range(queue, samples).value_or(SampleRange{});
}

std::vector<double> central_point(const Workspace& workspace, const ArrayView& samples) {
  const ArrayView some = workspace.subsample_rows(samples, central_rows);
  const Points rows = points_of(some);
  std::vector<double> centre;
  std::vector<double> column(rows.count);
  for (std::int64_t j = 0; j < rows.dimensions; ++j) {
    for (std::int64_t i = 0; i < rows.count; ++i) column[i] = rows.read<double>(i, j);
    if (!std::ranges::all_of(column, [](double x) { return std::isfinite(x); }))
      throw_data_errors(sample_not_finite);
    std::ranges::nth_element(column, column.begin() + rows.count / 2);
    centre.push_back(column[rows.count / 2]);
  }
  return centre;
}

RelativeWeights::RelativeWeights(const Workspace& workspace, const std::optional<ArrayView>& given,
                                 std::int64_t count)
    : at_one(static_cast<double>(count)) {
  if (!given) return;
  const ArrayView weights = workspace.on_device(*given);
  values = workspace.scratch<double>(count);
  workspace.run(PointStage{ScaleWeights{points_of(weights), 1, values.data()}});
  const SampleRange range = sample_range(workspace.queue(), values.view()).value_or(SampleRange{});
  largest = std::get<double>(range.highest);
  throw_data_errors((std::get<double>(range.lowest) < 0 || std::isinf(largest) ? bad_weight : 0) |
                    (largest == 0 ? no_weight : 0));
  // Scale the checked copy, because the caller's weights may have changed since the check.
  workspace.run(PointStage{ScaleWeights{points_of(values.view()), largest, values.data()}});

  std::array<double, 3> sums{};
  const Axis sizes = Axis::from_edges(std::array{0.0, 0x1p-900, 1.0, 1.0});
  histogram(workspace.queue(), values.view(), sizes, sums, {.weights = values.view()}).wait();
  any_tiny = sums[0] > 0;
  below_one = sums[0] + sums[1];
  at_one = sums[2];
}

}  // namespace ogive::detail
