#pragma once

// The operations on arrays of cells from which Histogram is built. Each is a copy or a histogram, so the
// class has no kernels. Cells are int64, uint64 or float64, and include each axis's three flow bins.

#include <numeric>
#include <span>
#include <vector>

#include "core/text.hpp"
#include "numeric/exact.hpp"
#include "ogive/detail/services.hpp"
#include "ogive/histogram_class.hpp"

namespace ogive::detail {

/// A view of the cells that `flow` selects.
inline ArrayView with_flow(const ArrayView& cells, Flow flow) {
  if (flow == Flow::all) return cells;
  Shape shape = cells.shape();
  for (std::int64_t& length : shape) length -= flow == Flow::none ? flow_cells : 1;
  const std::int64_t first_bin = std::reduce(cells.strides().begin(), cells.strides().end());
  return cells.restrided(shape, cells.strides(), flow == Flow::none ? first_bin : 0);
}

/// Calls `visit` with a span of the cells in a contiguous array on the host.
template <class Visit>
auto with_cells(const ArrayView& cells, Visit visit) {
  const auto as = [&]<class T>(T) { return std::span(reinterpret_cast<T*>(cells.data()), cells.size()); };
  if (cells.dtype() == DType::int64) return visit(as(std::int64_t{}));
  return cells.dtype() == DType::uint64 ? visit(as(std::uint64_t{})) : visit(as(double{}));
}

/// How to merge the bins of one dimension: the indices of the edges that remain.
struct Merge {
  int dimension;
  std::vector<std::int64_t> edges;

  /// Every `step`th edge from `start`, up to `stop`.
  static Merge between(int dimension, std::int64_t start, std::int64_t stop, std::int64_t step = 1) {
    Merge merge{dimension, {}};
    for (std::int64_t edge = start; edge <= stop; edge += step) merge.edges.push_back(edge);
    return merge;
  }

  /// For each dimension of `cells`, the merge that keeps every edge.
  static std::vector<Merge> identity(const ArrayView& cells) {
    std::vector<Merge> merges(cells.ndim());
    for (int i = 0; i < cells.ndim(); ++i) merges[i] = between(i, 0, cells.shape()[i] - flow_cells);
    return merges;
  }
};

/// Runs operations on a queue in order: each waits for the event of the one before.
struct OrderedQueue {
  Queue queue;
  Event last{};

  Events and_last(Events events) const {
    events.push_back(last);
    return events;
  }

  bool reaches(const ArrayView& array) const {
    return array.device() == queue.device() && detail::can_access(queue, array.data());
  }

  Event copy(const ArrayView& from, const ArrayView& to, const Events& after = {}) {
    return last = queue.copy(from, to, and_last(after));
  }

  /// A copy on the device.
  ArrayView duplicate(const ArrayView& array) {
    ArrayView result = queue.allocate(array.dtype(), array.shape());
    copy(array, result);
    return result;
  }

  /// A copy on the host. Blocks.
  ArrayView download(const ArrayView& array) {
    ArrayView result = cpu_queue().allocate(array.dtype(), array.shape());
    copy(array, result).wait();
    return result;
  }

  /// One zero on the device, broadcast to `shape`.
  ArrayView zeros(DType dtype, const Shape& shape) {
    static constexpr std::int64_t zero = 0;
    return duplicate(ArrayView(&zero, dtype, {1})).restrided(shape, Shape(shape.size(), 0));
  }

  /// A copy of `cells` in `dtype`. A conversion between int64 and uint64 blocks.
  ArrayView convert(const ArrayView& cells, DType dtype) {
    if (cells.dtype() == dtype) return duplicate(cells);
    if (dtype != DType::float64) return duplicate(as_integers(cells, dtype));
    ArrayView converted = queue.allocate(dtype, cells.shape());
    merge(cells, Merge::identity(cells), converted, false);
    return converted;
  }

  /// Sums `cells` into `totals`, which has a dimension for each merge. This is a histogram in which each cell
  /// is a sample: its value is the weight, and its bin indices are the coordinates.
  void merge(const ArrayView& cells, const std::vector<Merge>& merges, const ArrayView& totals,
             bool accumulate) {
    std::vector<Coordinate> coordinates;
    for (const auto& [dimension, edges] : merges) {
      Shape strides(cells.ndim(), 0);
      strides[dimension] = sizeof(Time64);
      coordinates.push_back({bin_numbers(cells.shape()[dimension]).restrided(cells.shape(), strides),
                             Axis::from_edges(edges, LastEdge::open)});
    }
    last = histogramdd(queue, coordinates, totals,
                       {.weights = cells, .flow = true, .accumulate = accumulate, .after = {last}});
  }

  /// Adds `cells` to `totals`, element by element.
  void add(const ArrayView& cells, const ArrayView& totals) {
    const bool as_they_are = cells.dtype() == totals.dtype() || totals.dtype() == DType::float64;
    merge(as_they_are ? cells : as_integers(cells, totals.dtype()), Merge::identity(cells), totals, true);
  }

  /// Writes the exact sum of each batch of `cells`, rounded once. The cells are the weights of one bin.
  Event sum_into(const ArrayView& cells, const ArrayView& totals, int batch_dimensions = 0) {
    const ArrayView samples = zeros(DType::time64, cells.shape());
    return last = histogram(queue, samples, Axis::even(1, 0, 1), totals,
                            {.weights = cells, .batch_dimensions = batch_dimensions, .after = {last}});
  }

  /// The same for one batch, on the host. Blocks.
  Number sum(const ArrayView& cells) {
    const ArrayView total = cpu_queue().allocate(cells.dtype(), {1});
    sum_into(cells, total).wait();
    return with_cells(total, [](auto one) { return Number(one[0]); });
  }

 private:
  /// A view of int64 counts as uint64, or of uint64 sums as int64, which must fit. Blocks.
  ArrayView as_integers(const ArrayView& cells, DType dtype) const {
    const SampleRange range = sample_range(queue, cells, {.after = {last}}).value_or(SampleRange{});
    if (exact(range.highest) > INT64_MAX) {
      refuse("weights", "totals that fit int64, since some weights are signed",
             std::get<std::uint64_t>(range.highest));
    }
    return cells.retyped(dtype);
  }

  /// A coordinate for each cell of an axis, on the device: -1 (underflow), 0, 1, ..., and NaT for the NaN
  /// bin. The dtype is time64, since that is the only integer type with a NaN (NaT).
  ArrayView bin_numbers(std::int64_t cells) {
    const ArrayView host = cpu_queue().allocate(DType::time64, {cells});
    const std::span numbers(reinterpret_cast<std::int64_t*>(host.data()), cells);
    std::iota(numbers.begin(), numbers.end(), std::int64_t{-1});
    numbers.back() = INT64_MIN;
    return duplicate(host);
  }
};

}  // namespace ogive::detail
