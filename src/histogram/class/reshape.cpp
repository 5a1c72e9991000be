// The members of Histogram that sum its cells into fewer.

#include "histogram/accumulator/regrouping.hpp"
#include "histogram/class/cells.hpp"
#include "ogive/histogram_class.hpp"

namespace ogive {

using detail::CellMap;
using detail::Cells;
using detail::map_of;

namespace {

/// The map that sums the cells at one index of one axis.
CellMap across(const std::vector<Axis>& axes, int axis, std::int64_t index) {
  CellMap map = map_of(axes);
  map.dimensions[axis].begin = static_cast<std::uint32_t>(index);
  map.dimensions[axis].end = static_cast<std::uint32_t>(index + 1);
  return map;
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
  const detail::Regrouping fewer = detail::projection(axes_, axes);
  return {regrouped(fewer.shape, fewer.map), fewer.axes};
}

Histogram Histogram::slice(int axis, std::int64_t start, std::int64_t stop) const {
  const detail::Regrouping fewer = detail::slicing(axes_, axis, start, stop);
  return {regrouped(fewer.shape, fewer.map), fewer.axes};
}

Histogram Histogram::rebin(int axis, std::int64_t factor) const {
  const detail::Regrouping fewer = detail::rebinning(axes_, axis, factor);
  return {regrouped(fewer.shape, fewer.map), fewer.axes};
}

}  // namespace ogive
