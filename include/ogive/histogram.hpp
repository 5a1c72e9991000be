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

/// The most elements in the result of one call: the product of its batches and of the bins of every axis.
inline constexpr std::int64_t max_cells = std::int64_t{1} << 30;
/// The most samples in one call with weights.
inline constexpr std::int64_t max_weighted_samples = std::int64_t{1} << 42;
/// What `flow` adds to the bins of an axis.
inline constexpr int flow_cells = 3;

struct HistogramOptions {
  /// In the shape of the samples. Each bin is the true sum of its weights, rounded once.
  std::optional<ArrayView> weights{};
  Selection selection{};
  /// So many leading dimensions of the samples number separate histograms, such as rows or channels.
  int batch_dimensions = 0;
  /// Gives each axis three more cells, so that it reads: underflow, the bins, overflow, NaN.
  bool flow = false;
  /// Sums the square of each real weight, taken in float64.
  bool squared = false;
  /// Adds to `totals` instead of overwriting it.
  bool accumulate = false;
  Events after{};
};

/// Counts the samples in each bin of `axis`, or sums their weights. `samples` has any shape and strides; NaN
/// and outlying samples are in no bin.
///
/// `totals` has the cells of histogram_shape, in C order. Counts are int64, sums are of sum_dtype, and sums
/// of squares are float64. Any may also be float64, or complex128 if complex. An integer sum that does not
/// fit leaves `totals` unchanged, and is an error that a GPU queue reports at Event::wait.
OGIVE_EXPORT Event histogram(const Queue& queue, const ArrayView& samples, const Axis& axis,
                             const ArrayView& totals, const HistogramOptions& options = {});

/// The same between `edges` of any real dtype, which may lie on the queue's device and still be being
/// computed: they are read there, after the events. NaN or falling ones leave `totals` unchanged, and are an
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

/// `batches`, then each of `bins` with any flow cells. Refuses more than max_cells in all.
OGIVE_EXPORT Shape histogram_shape(const Shape& batches, const Shape& bins, bool flow = false);

/// The weights' own dtype, except that bool and signed integers give int64, unsigned ones give uint64, and
/// 16-bit floats give float32.
OGIVE_EXPORT DType sum_dtype(DType weights);

OGIVE_EXPORT std::vector<DType> histogram_dtypes();
OGIVE_EXPORT std::vector<DType> weight_dtypes();

}  // namespace ogive
