#include "histogram/accumulator/regrouping.hpp"

#include <algorithm>
#include <numeric>

#include "core/text.hpp"
#include "histogram/call.hpp"
#include "numeric/exact.hpp"

namespace ogive::detail {
namespace {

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

Regrouping keeping_edges(const std::vector<Axis>& axes, int axis, std::int64_t start, std::int64_t stop,
                         std::int64_t step) {
  std::vector<std::int64_t> edges;
  for (std::int64_t edge = start; edge <= stop; edge += step) edges.push_back(edge);
  Regrouping fewer{axes, {}, map_of(axes)};
  fewer.axes[axis] = with_edges(axes[axis], edges);
  CellMap::Dimension& changed = fewer.map.dimensions[axis];
  changed.start = static_cast<std::uint32_t>(start);
  changed.step = static_cast<std::uint32_t>(step);
  changed.bins = static_cast<std::uint32_t>(edges.size() - 1);
  std::vector<int> every(axes.size());
  std::iota(every.begin(), every.end(), 0);
  fewer.shape = lay_out(fewer.map, every);
  return fewer;
}

void check_column_count(std::size_t columns, std::size_t axes) {
  if (columns != axes) refuse("samples", {"a column for each of ", axes, " axes"}, columns);
}

void check_same_axis(std::size_t number, const Axis& ours, const Axis& theirs) {
  const auto differ = [&](const Text& expected, const Text& found) {
    refuse("other", {"axis ", number, " to have ", expected}, found);
  };
  if (ours.bins() != theirs.bins()) differ({ours.bins(), " bins"}, theirs.bins());
  const auto compare = [&](const auto& a, const auto& b) {
    const auto [x, y] = std::ranges::mismatch(a, b, [](Exact p, Exact q) { return p == q; });
    if (x != a.end()) differ({"edge ", x - a.begin(), " at ", *x}, {"it at ", *y});
  };
  std::visit(compare, ours.edges(), theirs.edges());
  const auto rule = [](const Axis& axis) { return axis.last_edge() == LastEdge::open ? "open" : "closed"; };
  if (ours.last_edge() != theirs.last_edge()) differ({"its last edge ", rule(ours)}, {"it ", rule(theirs)});
}

}  // namespace

Shape shape_of(const std::vector<Axis>& axes, Flow flow) {
  if (axes.empty()) refuse("axes", "at least one", "none");
  Shape bins(axes.size());
  std::ranges::transform(axes, bins.begin(), &Axis::bins);
  Shape shape = histogram_shape({}, bins, flow != Flow::none);
  for (std::int64_t& length : shape) length -= flow == Flow::outliers ? 1 : 0;
  return shape;
}

ArrayView with_flow(const ArrayView& cells, Flow flow) {
  if (flow == Flow::all) return cells;
  Shape shape = cells.shape();
  for (std::int64_t& length : shape) length -= flow == Flow::none ? flow_cells : 1;
  const std::int64_t first_bin = std::reduce(cells.strides().begin(), cells.strides().end());
  return cells.restrided(shape, cells.strides(), flow == Flow::none ? first_bin : 0);
}

std::vector<Coordinate> on_axes(const std::vector<ArrayView>& columns, const std::vector<Axis>& axes) {
  check_column_count(columns.size(), axes.size());
  std::vector<Coordinate> coordinates;
  coordinates.reserve(columns.size());
  for (std::size_t i = 0; i < columns.size(); ++i) coordinates.push_back({columns[i], axes[i]});
  return coordinates;
}

void check_coordinates_fit(const std::vector<Coordinate>& coordinates, const std::vector<Axis>& axes) {
  check_column_count(coordinates.size(), axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const auto& [samples, axis] = coordinates[i];
    check_shape({"samples", samples}, coordinates[0].samples.shape(), "the first column");
    if (axis.bins() != axes[i].bins())
      refuse("coordinates", {"axis ", i, " to have ", axes[i].bins(), " bins"}, axis.bins());
  }
}

void check_same_axes(const std::vector<Axis>& ours, const std::vector<Axis>& theirs) {
  if (theirs.size() != ours.size())
    refuse("other", {ours.size(), ours.size() == 1 ? " axis" : " axes"}, theirs.size());
  for (std::size_t i = 0; i < ours.size(); ++i) check_same_axis(i, ours[i], theirs[i]);
}

const Axis& axis_at(const std::vector<Axis>& axes, int axis) {
  if (axis < 0 || axis >= std::ssize(axes)) refuse("axis", {"0 to ", axes.size() - 1}, axis);
  return axes[axis];
}

CellMap map_of(const std::vector<Axis>& axes) {
  CellMap map;
  for (const Axis& axis : axes) {
    const auto bins = static_cast<std::uint32_t>(axis.bins());
    map.dimensions[map.rank++] = {bins + flow_cells, 0, bins + flow_cells, 0, 1, bins, 0};
  }
  return map;
}

Regrouping projection(const std::vector<Axis>& axes, const std::vector<int>& kept) {
  if (kept.empty()) refuse("axes", "at least one to keep", "none");
  Regrouping fewer{{}, {}, map_of(axes)};
  for (const int axis : kept) {
    fewer.axes.push_back(axis_at(axes, axis));
    if (std::ranges::count(kept, axis) > 1) refuse("axes", "each at most once", {axis, " again"});
  }
  fewer.shape = lay_out(fewer.map, kept);
  return fewer;
}

Regrouping slicing(const std::vector<Axis>& axes, int axis, std::int64_t start, std::int64_t stop) {
  const std::int64_t bins = axis_at(axes, axis).bins();
  if (start < 0 || start >= stop || stop > bins)
    refuse("start, stop", {"0 <= start < stop <= ", bins}, {start, " and ", stop});
  return keeping_edges(axes, axis, start, stop, 1);
}

Regrouping rebinning(const std::vector<Axis>& axes, int axis, std::int64_t factor) {
  const std::int64_t bins = axis_at(axes, axis).bins();
  if (factor < 1 || factor > bins) refuse("factor", {"1 to ", bins}, factor);
  return keeping_edges(axes, axis, 0, bins, factor);
}

}  // namespace ogive::detail
