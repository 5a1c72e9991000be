#include "kde/arguments.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/text.hpp"
#include "histogram/call.hpp"
#include "kde/point_stages.hpp"
#include "ogive/checks.hpp"
#include "ogive/histogram.hpp"
#include "ogive/kde.hpp"
#include "ogive/range.hpp"

namespace ogive::detail {
namespace {

constexpr std::int64_t max_dimensions = std::int64_t{1} << 20;
constexpr std::int64_t central_rows = 63;  ///< odd, so that the median is a sample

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
  std::array<std::int64_t, 1 + flow_cells> counts{};
  const Axis finite = Axis::from_edges(std::array{-largest<double>, largest<double>});
  histogram(queue, samples, finite, counts, {.flow = true, .after = after}).wait();
  if (counts[1] != samples.size()) throw_data_errors(sample_not_finite);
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
