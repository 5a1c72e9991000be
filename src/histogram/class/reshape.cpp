// The members of Histogram that sum its cells into fewer.

#include <algorithm>
#include <utility>

#include "histogram/class/cells.hpp"
#include "ogive/histogram_class.hpp"

namespace ogive {

using detail::Cells;
using detail::Merge;
using detail::refuse;

namespace {

Cells merged(Cells cells, const std::vector<Merge>& merges) {
  Shape bins(merges.size());
  std::ranges::transform(merges, bins.begin(),
                         [](const Merge& merge) { return std::ssize(merge.edges) - 1; });
  const auto merge = [&](const ArrayView& array) {
    ArrayView totals = cells.steps.queue.allocate(array.dtype(), histogram_shape({}, bins, true));
    cells.steps.merge(array, merges, totals, false);
    return totals;
  };
  if (cells.squares) cells.squares = merge(*cells.squares);
  cells.values = merge(cells.values);
  cells.check_overflow();
  return cells;
}

/// An axis of the edges with these indices. If it ends at an inner edge it is open, since samples equal to
/// that edge were counted in the next bin.
Axis with_edges(const Axis& axis, const std::vector<std::int64_t>& numbers) {
  const LastEdge last = numbers.back() == axis.bins() ? axis.last_edge() : LastEdge::open;
  const auto pick = [&]<class Edge>(const std::vector<Edge>& edges) {
    std::vector<Edge> kept(numbers.size());
    std::ranges::transform(numbers, kept.begin(), [&](std::int64_t number) { return edges[number]; });
    return Axis::from_edges(kept, last);
  };
  return std::visit(pick, axis.edges());
}

/// The sum of the values at index `cell` of one axis, over all other axes.
Number sum_across(Cells cells, int axis, std::int64_t cell) {
  const ArrayView& values = cells.values;
  Shape shape = values.shape();
  shape[axis] = 1;
  return cells.steps.sum(values.restrided(shape, values.strides(), cell * values.strides()[axis]));
}

}  // namespace

Number Histogram::sum(Flow flow) const {
  Cells cells = snapshot();
  return cells.steps.sum(detail::with_flow(cells.values, flow));
}

Number Histogram::underflow(int axis) const {
  axis_at(axis);
  return sum_across(snapshot(), axis, 0);
}

Number Histogram::overflow(int axis) const {
  const std::int64_t bins = axis_at(axis).bins();
  return sum_across(snapshot(), axis, bins + 1);
}

Number Histogram::nan(int axis) const {
  const std::int64_t bins = axis_at(axis).bins();
  return sum_across(snapshot(), axis, bins + 2);
}

Histogram Histogram::project(const std::vector<int>& axes) const {
  if (axes.empty()) refuse("axes", "at least one to keep", "none");
  std::vector<Axis> kept;
  std::vector<Merge> merges;
  for (const int axis : axes) {
    kept.push_back(axis_at(axis));
    if (std::ranges::count(axes, axis) > 1) refuse("axes", "each at most once", {axis, " again"});
    merges.push_back(Merge::between(axis, 0, kept.back().bins()));
  }
  return {merged(snapshot(), merges), std::move(kept)};
}

Histogram Histogram::slice(int axis, std::int64_t start, std::int64_t stop) const {
  const std::int64_t bins = axis_at(axis).bins();
  if (start < 0 || start >= stop || stop > bins) {
    refuse("start, stop", {"0 <= start < stop <= ", bins}, {start, " and ", stop});
  }
  return keep_edges(axis, start, stop, 1);
}

Histogram Histogram::rebin(int axis, std::int64_t factor) const {
  const std::int64_t bins = axis_at(axis).bins();
  if (factor < 1 || factor > bins) refuse("factor", {"1 to ", bins}, factor);
  return keep_edges(axis, 0, bins, factor);
}

Histogram Histogram::keep_edges(int axis, std::int64_t start, std::int64_t stop, std::int64_t step) const {
  Cells cells = snapshot();
  std::vector<Merge> merges = Merge::identity(cells.values);
  merges[axis] = Merge::between(axis, start, stop, step);
  std::vector<Axis> axes = axes_;
  axes[axis] = with_edges(axes_[axis], merges[axis].edges);
  return {merged(std::move(cells), merges), std::move(axes)};
}

}  // namespace ogive
