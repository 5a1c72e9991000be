#include "histogram/call.hpp"

#include <algorithm>
#include <utility>

#include "core/backend.hpp"
#include "core/text.hpp"
#include "ogive/dispatch.hpp"

namespace ogive::detail {
namespace {

/// With more cells in all channels together, it is faster to count one channel at a time, in strides.
constexpr std::int64_t max_interleaved_cells = std::int64_t{1} << 22;

void check_total_type(DType found, DType natural) {
  const DType wide = natural >= DType::complex64 ? DType::complex128 : DType::float64;
  if (found == natural || found == wide) return;
  refuse<UnsupportedType>(
      "totals", {"dtype ", name(natural), wide == natural ? "" : " or ", wide == natural ? "" : name(wide)},
      name(found));
}

void check_weights(const ArrayView& weights, const ArrayView& samples, const ArrayView& totals, bool powers) {
  if (powers && weights.dtype() >= DType::complex64)
    refuse<UnsupportedType>("weights", "real numbers to square", name(weights.dtype()));
  check_total_type(totals.dtype(), powers ? DType::float64 : sum_dtype(weights.dtype()));
  check_shape({"weights", weights}, samples.shape());
  if (samples.size() > max_weighted_samples) {
    refuse("weights", {"at most ", max_weighted_samples, " in one call"}, samples.size());
  }
}

/// Checks every argument, and returns the number of cells in one histogram.
std::int64_t check_call(const Queue& queue, std::span<const PlannedCoordinate> coordinates,
                        const ArrayView& totals, const HistogramOptions& options, bool powers) {
  const ArrayView& samples = coordinates[0].samples;
  check::Arguments inputs;
  Shape bins;
  for (const PlannedCoordinate& coordinate : coordinates) {
    if (coordinate.samples.shape() != samples.shape()) {
      refuse("samples", "coordinates of one shape",
             {describe(samples.shape()), " and ", describe(coordinate.samples.shape())});
    }
    inputs.add({"samples", coordinate.samples});
    if (coordinate.given) inputs.add({"edges", coordinate.given->edges});
    bins.push_back(coordinate.bins);
  }
  const int batched = options.batch_dimensions;
  if (batched < 0 || batched > samples.ndim()) refuse("batch_dimensions", {"0 to ", samples.ndim()}, batched);
  const Shape shape =
      histogram_shape(Shape(samples.shape().begin(), samples.shape().begin() + batched), bins, options.flow);
  if (options.weights) {
    check_weights(*options.weights, samples, totals, powers);
  } else if (powers) {
    refuse("squared", "weights to square", "none");
  } else {
    check_total_type(totals.dtype(), DType::int64);
  }
  inputs.add({"weights", options.weights});
  check_selection(samples, options.selection, inputs);

  const std::int64_t cells = product(std::span(shape).subspan(batched));
  const check::Arguments output{"totals", totals};
  check::size(output, product(shape));
  check::writable(output);
  check::on_device_or_host(queue, inputs);
  check::on_device_or_host(queue, output);
  check::no_overlap(inputs, output);
  return cells;
}

/// The real or the imaginary parts of a complex array.
ArrayView part_of(const ArrayView& array, int part) {
  const DType real = array.dtype() == DType::complex64 ? DType::float32 : DType::float64;
  return array.retyped(real, std::int64_t{part} * size_of(real));
}

/// Sums the real parts, then the imaginary ones. It uses a copy of the totals, as the second job may fail.
Event sum_complex(const Queue& queue, HistogramJob job, const FlatOrder& order, const ArrayView& weights,
                  const Events& after) {
  const ArrayView& totals = *job.totals;
  const ArrayView staged = queue.allocate(totals.dtype(), totals.shape());
  Event summed = queue.copy(totals, staged, after);
  for (const int part : {0, 1}) {
    const ArrayView part_weights = part_of(weights, part);
    const ArrayView sums = part_of(staged, part);
    job.weight_source = WeightSource{order.over(part_weights), {}};
    job.totals = &sums;
    summed = backend_of(queue).histogram(job, {summed});
  }
  Events steps(2, summed);  // allocate first, so that a failure leaves the totals unchanged
  steps.back() = queue.copy(staged, totals, {summed});
  return backend_of(queue).join_events(steps, {});
}

}  // namespace

void check_sample_type(DType dtype, std::string_view label) {
  if (dtype > DType::time64) refuse_dtype(label, name(dtype), histogram_dtypes());
}

void check_real_weights(DType dtype) {
  if (dtype < DType::time64) return;
  std::vector<DType> reals = weight_dtypes();
  std::erase_if(reals, [](DType other) { return other >= DType::complex64; });
  refuse_dtype("weights", name(dtype), reals);
}

void check_shape(const check::Argument& argument, const Shape& shape, std::string_view of) {
  const auto& [label, array] = argument;
  if (array == nullptr || array->shape() == shape) return;
  refuse(label, {"the same shape as ", of, ", ", describe(shape)}, describe(array->shape()));
}

void check_selection(const ArrayView& samples, const Selection& selection, check::Arguments& inputs) {
  const auto add = [&](std::string_view label, const ArrayView& flags) {
    check::dtype({label, flags}, DType::boolean);
    check_shape({label, flags}, samples.shape());
    inputs.add({label, flags});
  };
  if (selection.where) add("where", *selection.where);
  for (const ArrayView& flags : selection.nulls) add("nulls", flags);
}

std::vector<ArrayView> columns_of(const ArrayView& points, std::size_t count) {
  if (points.ndim() == 0 || std::cmp_not_equal(points.shape().back(), count)) {
    refuse("points", {"a last dimension of ", count, ", one for each axis"},
           {"shape ", describe(points.shape())});
  }
  const Shape shape(points.shape().begin(), points.shape().end() - 1);
  const Shape strides(points.strides().begin(), points.strides().end() - 1);
  std::vector<ArrayView> columns;
  columns.reserve(count);
  for (std::int64_t i = 0; i < points.shape().back(); ++i)
    columns.push_back(points.restrided(shape, strides, i * points.strides().back()));
  return columns;
}

std::vector<Mask> masks_of(const Selection& selection, const FlatOrder& order) {
  std::vector<Mask> masks;
  if (selection.where) masks.push_back({order.over(*selection.where), true});
  for (const ArrayView& flags : selection.nulls) masks.push_back({order.over(flags), false});
  return masks;
}

Event run_histogram(const Queue& queue, std::span<const PlannedCoordinate> coordinates,
                    const ArrayView& totals, const HistogramOptions& options, std::optional<Power> power) {
  if (options.squared) power = Power{.exponent = 2};
  const std::int64_t cells = check_call(queue, coordinates, totals, options, power.has_value());
  if (totals.size() == 0) return backend_of(queue).join_events(options.after, {});

  const FlatOrder order(coordinates[0].samples, options.batch_dimensions,
                        std::max<std::int64_t>(4, max_interleaved_cells / cells));
  HistogramJob job{{},
                   masks_of(options.selection, order),
                   {},
                   order.batches(),
                   static_cast<std::uint32_t>(cells),
                   &totals,
                   options.accumulate};
  std::uint32_t stride = job.channel_cells;
  for (const PlannedCoordinate& coordinate : coordinates) {
    const auto extent = static_cast<std::uint32_t>(coordinate.bins + (options.flow ? flow_cells : 0));
    stride /= extent;
    job.axes.push_back(
        {order.over(coordinate.samples), coordinate.plan, coordinate.given, extent, stride, options.flow});
  }
  if (options.weights && options.weights->dtype() >= DType::complex64)
    return sum_complex(queue, job, order, *options.weights, options.after);
  if (options.weights) job.weight_source = WeightSource{order.over(*options.weights), power};
  return backend_of(queue).histogram(job, options.after);
}

}  // namespace ogive::detail
