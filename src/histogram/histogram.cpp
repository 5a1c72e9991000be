// The entry points of histogram and histogramdd. Each gets a bin plan for every axis (axis/bin_plan.hpp).
// call.cpp then checks the arguments and builds a job (job.hpp), which the kernels in cpu/ or gpu/ run.

#include "ogive/histogram.hpp"

#include <array>

#include "axis/bin_plan.hpp"
#include "core/float_mode.hpp"
#include "core/text.hpp"
#include "histogram/call.hpp"
#include "ogive/dispatch.hpp"

namespace ogive {

using detail::planned;
using detail::PlannedCoordinate;
using detail::refuse;

namespace {

const DispatchTable<DType>& sum_types() {
  using enum DType;
  static const DispatchTable<DType> table{
      {{boolean, int8, int16, int32, int64}, int64},
      {{uint8, uint16, uint32, uint64}, uint64},
      {{float16, bfloat16, float32}, float32},
      {{float64}, float64},
      {{complex64}, complex64},
      {{complex128}, complex128},
  };
  return table;
}

}  // namespace

std::vector<DType> histogram_dtypes() {
  std::vector<DType> dtypes(detail::dtype_count);
  for (int i = 0; i < detail::dtype_count; ++i) dtypes[i] = static_cast<DType>(i);
  std::erase_if(dtypes, detail::is_complex);
  return dtypes;
}

std::vector<DType> weight_dtypes() {
  return sum_types().supported();
}

DType sum_dtype(DType weights) {
  return sum_types().at(weights, "weights");
}

Shape histogram_shape(const Shape& batches, const Shape& bins, bool flow) {
  Shape shape = batches;
  for (const std::int64_t count : bins) {
    if (count != 0 || !flow) detail::check_bins(count);  // a category may have no labels yet
    shape.push_back(count + (flow ? flow_cells : 0));
  }
  double cells = 1;
  for (const std::int64_t length : shape) cells *= static_cast<double>(std::max<std::int64_t>(length, 1));
  if (cells > max_cells) {
    refuse("bins", {"at most ", max_cells, " cells in all"},
           {"a result of shape ", detail::describe(shape), ", which is too large"});
  }
  return shape;
}

Event histogram(const Queue& queue, const ArrayView& samples, const Axis& axis, const ArrayView& totals,
                const HistogramOptions& options) {
  const detail::IeeeMode ieee;
  return detail::run_histogram(queue, std::array{planned(samples, axis)}, totals, options);
}

Event histogram(const Queue& queue, const ArrayView& samples, const ArrayView& edges, LastEdge last,
                const ArrayView& totals, const HistogramOptions& options) {
  const detail::IeeeMode ieee;
  detail::check_sample_type(samples.dtype(), "samples");
  detail::check_sample_type(edges.dtype(), "edges");
  check::ndim({"edges", edges}, 1);
  check::min_size({"edges", edges}, 2);
  const PlannedCoordinate coordinate{samples, edges.size() - 1, nullptr, detail::GivenEdges{edges, last}};
  return detail::run_histogram(queue, {&coordinate, 1}, totals, options);
}

std::vector<std::int64_t> histogram(const ArrayView& samples, const Axis& axis) {
  std::vector<std::int64_t> counts(axis.bins());
  histogram(cpu_queue(), samples, axis, counts, {.accumulate = true});
  return counts;
}

Event histogramdd(const Queue& queue, const std::vector<Coordinate>& coordinates, const ArrayView& totals,
                  const HistogramOptions& options) {
  const detail::IeeeMode ieee;
  return detail::run_histogram(queue, planned(coordinates, options.flow), totals, options);
}

Event histogramdd(const Queue& queue, const ArrayView& points, const std::vector<Axis>& axes,
                  const ArrayView& totals, const HistogramOptions& options) {
  const std::vector<ArrayView> columns = detail::columns_of(points, axes.size());
  std::vector<Coordinate> coordinates;
  coordinates.reserve(axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i) coordinates.push_back({columns[i], axes[i]});
  return histogramdd(queue, coordinates, totals, options);
}

}  // namespace ogive
