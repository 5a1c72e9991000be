#pragma once

#include <optional>
#include <span>
#include <vector>

#include "call.hpp"

namespace ogive::python {

/// The arrays of one call of a histogram function or one fill, as views of one shape. The batch dimensions,
/// which `axis=` does not reduce, come first.
struct Samples {
  std::vector<ArrayView> columns;
  std::optional<ArrayView> values;           ///< for statistics of each cell
  std::optional<Shape> unbroadcast_weights;  ///< their own shape, if it is not the samples'
  HistogramOptions options;                  ///< the weights, the selection and the batch dimensions

  std::vector<Coordinate> on(const std::vector<Axis>& axes) const {
    std::vector<Coordinate> coordinates;
    coordinates.reserve(columns.size());
    for (std::size_t i = 0; i < columns.size(); ++i) coordinates.push_back({columns[i], axes.at(i)});
    return coordinates;
  }
};

/// There is at least one column. The arrays broadcast to the largest of the columns and values. In a fill the
/// columns broadcast together, and the weights may be the largest.
Samples samples_of(std::span<const Operand* const> columns, const Operand* values, const Operand* weights,
                   const Operand* where, nb::handle axis, bool is_fill);

/// The array arguments of a histogram function, of bincount or of a fill.
struct HistogramArguments {
  nb::list columns;  ///< Operands
  std::optional<Operand> out;
  Samples samples;
  Call call;
};

}  // namespace ogive::python
