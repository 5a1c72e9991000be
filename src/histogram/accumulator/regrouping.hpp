#pragma once

// What a Histogram and a Profile share: the layout of cells with flow bins, and their projections, slices and
// rebinnings. Each function checks its arguments.

#include <cstdint>
#include <vector>

#include "histogram/limb_array.hpp"
#include "ogive/histogram_class.hpp"

namespace ogive::detail {

Shape shape_of(const std::vector<Axis>& axes, Flow flow);
/// A view of the cells that `flow` selects.
ArrayView with_flow(const ArrayView& cells, Flow flow);

std::vector<Coordinate> on_axes(const std::vector<ArrayView>& columns, const std::vector<Axis>& axes);
/// Throws unless there is a coordinate for each axis, with its number of bins, and all have one shape.
void check_coordinates_fit(const std::vector<Coordinate>& coordinates, const std::vector<Axis>& axes);
/// Throws an error that says how they differ, if they do.
void check_same_axes(const std::vector<Axis>& ours, const std::vector<Axis>& theirs);

/// Fewer cells that are sums of the old ones.
struct Regrouping {
  std::vector<Axis> axes;
  Shape shape;  ///< with flow bins
  CellMap map;
};

const Axis& axis_at(const std::vector<Axis>& axes, int axis);

/// The map that sums every cell into one.
CellMap map_of(const std::vector<Axis>& axes);

Regrouping projection(const std::vector<Axis>& axes, const std::vector<int>& kept);
Regrouping slicing(const std::vector<Axis>& axes, int axis, std::int64_t start, std::int64_t stop);
Regrouping rebinning(const std::vector<Axis>& axes, int axis, std::int64_t factor);

}  // namespace ogive::detail
