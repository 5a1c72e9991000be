#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ogive/array_view.hpp"
#include "ogive/axis.hpp"
#include "ogive/detail/export.hpp"
#include "ogive/event.hpp"
#include "ogive/queue.hpp"
#include "ogive/selection.hpp"

namespace ogive {

/// The most cells in the result of one call: the number of batches times the bins of every axis.
inline constexpr std::int64_t max_cells = std::int64_t{1} << 30;
/// The most samples in one call with weights.
inline constexpr std::int64_t max_weighted_samples = std::int64_t{1} << 42;
/// The number of flow bins that `flow` adds to an axis: underflow, overflow and NaN.
inline constexpr int flow_cells = 3;

struct HistogramOptions {
  /// One weight for each sample, in the samples' shape. Each cell is the exact sum, rounded once.
  std::optional<ArrayView> weights{};
  Selection selection{};
  /// How many leading dimensions of the samples index separate histograms, such as rows or channels.
  int batch_dimensions = 0;
  /// Adds flow bins to each axis, in the order: underflow, the bins, overflow, NaN.
  bool flow = false;
  /// Sums the squares of the weights, which must be real. Each square is computed in float64.
  bool squared = false;
  /// Adds to `totals` instead of overwriting it.
  bool accumulate = false;
  Events after{};
};

/// Counts the samples in each bin of `axis`, or sums their weights. `samples` has any shape and strides. NaN
/// and samples outside the axis are in no bin.
///
/// `totals` has the cells of histogram_shape, in C order. Its dtype is int64 for counts, sum_dtype for sums
/// and float64 for sums of squares; float64 (complex128 for complex weights) is always accepted. An integer
/// sum that overflows leaves `totals` unchanged, and is an error that a GPU queue reports at Event::wait.
OGIVE_EXPORT Event histogram(const Queue& queue, const ArrayView& samples, const Axis& axis,
                             const ArrayView& totals, const HistogramOptions& options = {});

/// The same with `edges` as an array of any real dtype. They may be on the queue's device, where they are
/// read only after the `options.after` events. NaN or decreasing edges leave `totals` unchanged, and are an
/// error that a GPU queue reports at Event::wait.
OGIVE_EXPORT Event histogram(const Queue& queue, const ArrayView& samples, const ArrayView& edges,
                             LastEdge last, const ArrayView& totals, const HistogramOptions& options = {});

/// Counts on every core of the CPU.
OGIVE_EXPORT std::vector<std::int64_t> histogram(const ArrayView& samples, const Axis& axis);

/// One coordinate of every sample, and the axis that it is binned on.
struct Coordinate {
  ArrayView samples;
  Axis axis;
};

/// A histogram with a dimension for each coordinate. Their samples have one shape, and any mix of dtypes.
OGIVE_EXPORT Event histogramdd(const Queue& queue, const std::vector<Coordinate>& coordinates,
                               const ArrayView& totals, const HistogramOptions& options = {});

/// The same for `points` whose last dimension has an element for each axis, such as an (n, d) array.
OGIVE_EXPORT Event histogramdd(const Queue& queue, const ArrayView& points, const std::vector<Axis>& axes,
                               const ArrayView& totals, const HistogramOptions& options = {});

/// The shape of a result: `batches`, then each of `bins` plus any flow bins. Throws above max_cells.
OGIVE_EXPORT Shape histogram_shape(const Shape& batches, const Shape& bins, bool flow = false);

/// The dtype of sums of `weights`: int64 for bool and signed integers, uint64 for unsigned integers, float32
/// for 16-bit floats, and otherwise the weights' own dtype.
OGIVE_EXPORT DType sum_dtype(DType weights);

OGIVE_EXPORT std::vector<DType> histogram_dtypes();
OGIVE_EXPORT std::vector<DType> weight_dtypes();

}  // namespace ogive
