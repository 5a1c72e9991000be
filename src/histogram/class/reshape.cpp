// The members of Histogram that sum its cells into fewer.

#include <algorithm>
#include <numeric>
#include <utility>

#include "histogram/class/cells.hpp"
#include "ogive/histogram_class.hpp"

namespace ogive {

using detail::CellMap;
using detail::Cells;
using detail::refuse;

namespace {

/// The map that keeps every cell where it is, but sums over every axis until it is given a stride.
CellMap map_of(const std::vector<Axis>& axes) {
  CellMap map;
  for (const Axis& axis : axes) {
    const auto bins = static_cast<std::uint32_t>(axis.bins());
    map.dimensions[map.rank++] = {bins + flow_cells, 0, bins + flow_cells, 0, 1, bins, 0};
  }
  return map;
}

/// Lays out the axes that are `kept` in C order, and returns their shape.
Shape lay_out(CellMap& map, const std::vector<int>& kept) {
  Shape shape(kept.size());
  std::uint32_t stride = 1;
  for (std::size_t i = kept.size(); i-- > 0;) {
    CellMap::Dimension& axis = map.dimensions[kept[i]];
    axis.stride = stride;
    shape[i] = axis.bins + flow_cells;
    stride *= axis.bins + flow_cells;
  }
  return shape;
}

/// The map that sums the cells at one index of one axis.
CellMap across(const std::vector<Axis>& axes, int axis, std::int64_t index) {
  CellMap map = map_of(axes);
  map.dimensions[axis].begin = static_cast<std::uint32_t>(index);
  map.dimensions[axis].end = static_cast<std::uint32_t>(index + 1);
  return map;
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

}  // namespace

Number Histogram::total(const CellMap& map) const {
  Cells one = regrouped({1}, map);
  return detail::with_cells(one.totals.steps().download(one.values()),
                            [](auto cells) { return Number(cells[0]); });
}

Number Histogram::sum(Flow flow) const {
  CellMap map = map_of(axes_);
  for (CellMap::Dimension& axis : std::span(map.dimensions, map.rank)) {
    if (flow == Flow::none) axis.begin = 1;
    if (flow != Flow::all) axis.end -= flow == Flow::none ? 2 : 1;
  }
  return total(map);
}

Number Histogram::underflow(int axis) const {
  axis_at(axis);
  return total(across(axes_, axis, 0));
}

Number Histogram::overflow(int axis) const {
  return total(across(axes_, axis, axis_at(axis).bins() + 1));
}

Number Histogram::nan(int axis) const {
  return total(across(axes_, axis, axis_at(axis).bins() + 2));
}

Histogram Histogram::project(const std::vector<int>& axes) const {
  if (axes.empty()) refuse("axes", "at least one to keep", "none");
  std::vector<Axis> kept;
  for (const int axis : axes) {
    kept.push_back(axis_at(axis));
    if (std::ranges::count(axes, axis) > 1) refuse("axes", "each at most once", {axis, " again"});
  }
  CellMap map = map_of(axes_);
  const Shape shape = lay_out(map, axes);
  return {regrouped(shape, map), std::move(kept)};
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
  std::vector<std::int64_t> edges;
  for (std::int64_t edge = start; edge <= stop; edge += step) edges.push_back(edge);
  std::vector<Axis> axes = axes_;
  axes[axis] = with_edges(axes_[axis], edges);
  CellMap map = map_of(axes_);
  map.dimensions[axis].start = static_cast<std::uint32_t>(start);
  map.dimensions[axis].step = static_cast<std::uint32_t>(step);
  map.dimensions[axis].bins = static_cast<std::uint32_t>(edges.size() - 1);
  std::vector<int> every(axes_.size());
  std::iota(every.begin(), every.end(), 0);
  const Shape shape = lay_out(map, every);
  return {regrouped(shape, map), std::move(axes)};
}

}  // namespace ogive
