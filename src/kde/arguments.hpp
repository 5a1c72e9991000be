#pragma once

// The checks and the preparation that every entry point of the KDE shares.

#include <optional>

#include "kde/workspace.hpp"
#include "ogive/detail/export.hpp"
#include "ogive/range.hpp"

namespace ogive::detail {

/// A 0-D or 1-D array as one column.
ArrayView as_points(std::string_view label, const ArrayView& array);

/// Checks samples and their weights as far as needs no data, and returns the samples as (n, d).
ArrayView check_samples(const Queue& queue, const ArrayView& samples,
                        const std::optional<ArrayView>& weights);

/// The points of a grid of this shape. Refuses more than three axes, or more than max_grid_points.
OGIVE_INTERNAL_EXPORT std::int64_t grid_size(const Shape& shape);

/// The least and the greatest of all the values. Refuses NaN and infinity. Blocks.
SampleRange finite_range(const Queue& queue, const ArrayView& samples, const Events& after = {});

/// For each dimension, a value that is among the bulk of the samples whatever a few of them are.
std::vector<double> central_point(const Workspace& workspace, const ArrayView& samples);

/// Weights in units of the largest. Refuses bad ones.
struct RelativeWeights {
  RelativeWeights(const Workspace& workspace, const std::optional<ArrayView>& given, std::int64_t count);

  double total() const { return below_one + at_one; }

  Scratch<double> values;  ///< null if there are none
  double largest = 1;
  double below_one = 0;   ///< the sum of those below 1
  double at_one;          ///< how many are 1
  bool any_tiny = false;  ///< whether one is so far below the largest that `values` has lost its size
};

}  // namespace ogive::detail
