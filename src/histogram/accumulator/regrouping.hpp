#pragma once

// What a Histogram and a Profile share: the layout of cells with flow bins, and the ways to move those cells
// onto other axes. Each function checks its arguments.

#include <cstdint>
#include <optional>
#include <vector>

#include "histogram/accumulator/exact_sums.hpp"
#include "ogive/axis/cut.hpp"
#include "ogive/histogram_class.hpp"

namespace ogive::detail {

Shape shape_of(const std::vector<Axis>& axes, Flow flow);
/// A view of the cells that `flow` selects.
ArrayView with_flow(const ArrayView& cells, Flow flow);

std::vector<Coordinate> on_axes(const std::vector<ArrayView>& columns, const std::vector<Axis>& axes);
/// Throws unless there is a coordinate for each axis, with its number of bins unless it grows, and all have
/// one shape.
void check_coordinates_fit(const std::vector<Coordinate>& coordinates, const std::vector<Axis>& axes);

const Axis& axis_at(const std::vector<Axis>& axes, int axis);
/// `cut` for one axis, and `others` for the rest.
std::vector<Cut> cuts_with(const std::vector<Axis>& axes, int axis, const Cut& cut, const Cut& others = {});

/// New cells that are sums of the old ones. With no axes there is one.
struct Regrouping {
  std::vector<Axis> axes;
  Shape shape;  ///< with flow bins
  CellMap map;
};

/// There may be fewer cuts than axes. The other axes stay whole.
Regrouping selection(const std::vector<Axis>& axes, const std::vector<Cut>& cuts);
/// The same, but refuses to remove every axis.
Regrouping selection_with_axes(const std::vector<Axis>& axes, const std::vector<Cut>& cuts);
/// The same into one cell.
Regrouping summation(const std::vector<Axis>& axes, const std::vector<BinSum>& sums);
Regrouping projection(const std::vector<Axis>& axes, const std::vector<int>& kept);

/// The axes that hold the bins of both. Throws an error that says how they differ if there are none.
std::vector<Axis> united(const std::vector<Axis>& ours, const std::vector<Axis>& theirs);
/// Moves cells onto `wide` axes that have all their bins, or nothing if the cells would stay where they are.
std::optional<Regrouping> widening(const std::vector<Axis>& axes, const std::vector<Axis>& wide);

/// Replaces only the axes that have gained bins, since other threads may be reading the rest. Cannot fail.
void adopt_new_bins(std::vector<Axis>& axes, const std::vector<Axis>& wide);

/// What overwrites a block of cells, of shape `block`, that starts at the bins `first`.
struct Overwriting {
  CellMap rest;   ///< keeps the old cells outside the block
  CellMap block;  ///< moves the block's own cells to their places
};
Overwriting overwriting(const std::vector<Axis>& axes, const Shape& first, const Shape& block);

}  // namespace ogive::detail
