#include "histogram/call.hpp"

#include <algorithm>
#include <utility>

#include "axis/traits.hpp"
#include "core/backend.hpp"
#include "core/float_mode.hpp"
#include "core/text.hpp"
#include "ogive/dispatch.hpp"

namespace ogive::detail {
namespace {

/// With more cells in all channels together, it is faster to count one channel at a time, in strides.
constexpr std::int64_t max_interleaved_cells = std::int64_t{1} << 22;

void check_total_type(DType found, DType natural) {
  const DType wide = is_complex(natural) ? DType::complex128 : DType::float64;
  if (found == natural || found == wide) return;
  refuse<UnsupportedType>(
      "totals", {"dtype ", name(natural), wide == natural ? "" : " or ", wide == natural ? "" : name(wide)},
      name(found));
}

std::int64_t extent_of(const PlannedCoordinate& coordinate, const HistogramOptions& options) {
  return coordinate.bins + (options.flow ? flow_cells : 0);
}

std::int64_t cells_of(std::span<const PlannedCoordinate> coordinates, const HistogramOptions& options) {
  std::int64_t cells = 1;
  for (const PlannedCoordinate& coordinate : coordinates) cells *= extent_of(coordinate, options);
  return cells;
}

/// The number of elements, less those that a stride of 0 repeats.
std::int64_t stored_size(const ArrayView& array) {
  std::int64_t size = 1;
  for (int i = 0; i < array.ndim(); ++i) size *= array.strides()[i] == 0 ? 1 : array.shape()[i];
  return size;
}

/// Checks the coordinates and the batches, adds their arrays to `inputs`, and returns the result's shape.
Shape check_coordinates(std::span<const PlannedCoordinate> coordinates, const HistogramOptions& options,
                        check::Arguments& inputs) {
  const ArrayView& samples = coordinates[0].samples;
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
  return histogram_shape(Shape(samples.shape().begin(), samples.shape().begin() + batched), bins,
                         options.flow);
}

/// Checks the shapes of the weights and the selection, and adds their arrays to `inputs`.
void check_weights_and_selection(const ArrayView& samples, const HistogramOptions& options,
                                 check::Arguments& inputs) {
  check_shape({"weights", options.weights}, samples.shape());
  if (options.weights && samples.size() > max_weighted_samples)
    refuse("weights", {"at most ", max_weighted_samples, " in one call"}, samples.size());
  inputs.add({"weights", options.weights});
  check_selection(samples, options.selection, inputs);
}

void check_call(const Queue& queue, std::span<const PlannedCoordinate> coordinates, const ArrayView& totals,
                const HistogramOptions& options, bool powers) {
  check::Arguments inputs;
  const Shape shape = check_coordinates(coordinates, options, inputs);
  if (options.weights) {
    const DType dtype = options.weights->dtype();
    if (powers && is_complex(dtype))
      refuse<UnsupportedType>("weights", "real numbers to square", name(dtype));
    check_total_type(totals.dtype(), powers ? DType::float64 : sum_dtype(dtype));
  } else if (powers) {
    refuse("squared", "weights to square", "none");
  } else {
    check_total_type(totals.dtype(), DType::int64);
  }
  check_weights_and_selection(coordinates[0].samples, options, inputs);

  const check::Arguments output{"totals", totals};
  check::size(output, product(shape));
  check::writable(output);
  check::on_device_or_host(queue, inputs);
  check::on_device_or_host(queue, output);
  check::no_overlap(inputs, output);
}

}  // namespace

void check_sample_type(DType dtype, std::string_view label) {
  if (is_complex(dtype)) refuse_dtype(label, name(dtype), histogram_dtypes());
}

void check_real_weights(DType dtype) {
  if (dtype < DType::time64) return;
  std::vector<DType> reals = weight_dtypes();
  std::erase_if(reals, is_complex);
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

std::pmr::vector<Mask> masks_of(const Selection& selection, const FlatOrder& order) {
  std::pmr::vector<Mask> masks;
  if (selection.where) masks.push_back({order.over(*selection.where), true});
  for (const ArrayView& flags : selection.nulls) masks.push_back({order.over(flags), false});
  return masks;
}

ArrayView part_of(const ArrayView& array, int part) {
  const DType real = array.dtype() == DType::complex64 ? DType::float32 : DType::float64;
  return array.retyped(real, std::int64_t{part} * size_of(real));
}

// An axis needs two edges, so a single one is read twice.
Axis::Edges rising_edges(const ArrayView& edges, bool falling) {
  const std::int64_t count = edges.size();
  if (count == 0) return {};
  const std::int64_t stride = count == 1 ? 0 : edges.strides()[0];
  const Axis axis = Axis::from_edges(edges.restrided(
      {std::max<std::int64_t>(count, 2)}, {falling ? -stride : stride}, falling ? (count - 1) * stride : 0));
  // Copy the vector, not the variant: in libstdc++ 12, a variant's copy is undefined if memory runs out.
  const auto copy = [&]<class Vector>(const Vector& all) -> Axis::Edges {
    return Vector(all.begin(), all.begin() + count);
  };
  return std::visit(copy, axis.edges());
}

PlannedCoordinate planned(const ArrayView& samples, const Axis& axis) {
  check_sample_type(samples.dtype(), "samples");
  return {samples, axis.bins(), AxisAccess::plans(axis).get(axis, samples.dtype())};
}

std::vector<PlannedCoordinate> planned(const std::vector<Coordinate>& coordinates, bool flow) {
  const IeeeMode ieee;
  if (coordinates.empty()) refuse("samples", "at least one coordinate", "none");
  Shape bins;
  for (const Coordinate& coordinate : coordinates) bins.push_back(coordinate.axis.bins());
  histogram_shape({}, bins, flow);
  std::vector<PlannedCoordinate> plans;
  plans.reserve(coordinates.size());
  for (const auto& [samples, axis] : coordinates) plans.push_back(planned(samples, axis));
  return plans;
}

Shape check_inputs(const Queue& queue, std::span<const PlannedCoordinate> coordinates,
                   const HistogramOptions& options) {
  check::Arguments inputs;
  Shape shape = check_coordinates(coordinates, options, inputs);
  if (options.weights) sum_dtype(options.weights->dtype());  // refuses what cannot be summed
  check_weights_and_selection(coordinates[0].samples, options, inputs);
  check::on_device_or_host(queue, inputs);
  return shape;
}

FlatOrder order_of(std::span<const PlannedCoordinate> coordinates, const HistogramOptions& options,
                   const ArrayView* values) {
  // An array that is broadcast says little of the order in which memory should be read.
  const ArrayView* lead = coordinates.empty() ? values : &coordinates[0].samples;
  const auto consider = [&](const ArrayView& array) {
    if (stored_size(array) > stored_size(*lead)) lead = &array;
  };
  if (stored_size(*lead) < lead->size()) {
    for (const PlannedCoordinate& coordinate : coordinates) consider(coordinate.samples);
    if (values != nullptr) consider(*values);
    if (options.weights) consider(*options.weights);
  }
  return FlatOrder(*lead, options.batch_dimensions,
                   std::max<std::int64_t>(4, max_interleaved_cells / cells_of(coordinates, options)));
}

HistogramJob job_of(std::span<const PlannedCoordinate> coordinates, const HistogramOptions& options,
                    const FlatOrder& order) {
  HistogramJob job{{},
                   masks_of(options.selection, order),
                   order.batches(),
                   static_cast<std::uint32_t>(cells_of(coordinates, options))};
  job.accumulate = options.accumulate;
  job.axes.reserve(coordinates.size());
  std::uint32_t stride = job.channel_cells;
  for (const PlannedCoordinate& coordinate : coordinates) {
    const auto extent = static_cast<std::uint32_t>(extent_of(coordinate, options));
    stride /= extent;
    job.axes.push_back(
        {order.over(coordinate.samples), coordinate.plan, coordinate.given, extent, stride, options.flow});
  }
  return job;
}

HistogramJob totalling_job(std::span<const PlannedCoordinate> coordinates, const ArrayView& totals,
                           const HistogramOptions& options) {
  const FlatOrder order = order_of(coordinates, options);
  HistogramJob job = job_of(coordinates, options, order);
  if (options.weights) {
    const auto power = options.squared ? std::optional(Power{.exponent = 2}) : std::nullopt;
    job.sums = {{{order.over(*options.weights), power}, flat(totals)}};
  } else {
    job.counts = flat(totals);
  }
  return job;
}

std::optional<HistogramJob> checked_job(const Queue& queue, std::span<const PlannedCoordinate> coordinates,
                                        const ArrayView& totals, const HistogramOptions& options,
                                        std::vector<ArrayView>& parts) {
  check_call(queue, coordinates, totals, options, options.squared);
  if (totals.size() == 0) return std::nullopt;
  if (!options.weights || !is_complex(options.weights->dtype()))
    return totalling_job(coordinates, totals, options);
  const FlatOrder order = order_of(coordinates, options);
  HistogramJob job = job_of(coordinates, options, order);
  parts = {part_of(*options.weights, 0), part_of(*options.weights, 1), part_of(totals, 0),
           part_of(totals, 1)};
  job.sums = {{{order.over(parts[0]), {}}, flat(parts[2])}, {{order.over(parts[1]), {}}, flat(parts[3])}};
  return job;
}

Event run_histogram(const Queue& queue, std::span<const PlannedCoordinate> coordinates,
                    const ArrayView& totals, const HistogramOptions& options) {
  std::vector<ArrayView> parts;
  const std::optional<HistogramJob> job = checked_job(queue, coordinates, totals, options, parts);
  Backend& backend = backend_of(queue);
  return job ? backend.histogram(*job, options.after) : backend.join_events(options.after, {});
}

Event sum_each_batch(const Queue& queue, const ArrayView& values, const ArrayView& totals,
                     int batch_dimensions) {
  // The values are the weights of a histogram with one bin. Their own first bytes serve as its samples, which
  // an axis over all bytes takes whatever they are.
  const Axis every_byte = Axis::even(1, 0, 256);
  return histogram(queue, values.retyped(DType::uint8), every_byte, totals,
                   {.weights = values, .batch_dimensions = batch_dimensions});
}

}  // namespace ogive::detail
