#pragma once

// Argument checks and preparation that the KDE's entry points share.

#include <optional>

#include "kde/workspace.hpp"
#include "ogive/detail/export.hpp"
#include "ogive/range.hpp"

namespace ogive::detail {

/// The array as (n, d) points. A 0-D or 1-D array becomes one column.
ArrayView as_points(std::string_view label, const ArrayView& array);

/// Checks the dtypes, shapes and devices of samples and weights, and returns the samples as (n, d).
ArrayView check_samples(const Queue& queue, const ArrayView& samples,
                        const std::optional<ArrayView>& weights);

/// The number of points in a grid. Refuses more than three axes, or more than max_grid_points.
OGIVE_INTERNAL_EXPORT std::int64_t grid_size(const Shape& shape);

/// The minimum and maximum of all the values. Refuses NaN and infinity. Waits for the result.
SampleRange finite_range(const Queue& queue, const ArrayView& samples, const Events& after = {});

/// A centre that outliers cannot move: the median of a small subsample, in each dimension.
std::vector<double> central_point(const Workspace& workspace, const ArrayView& samples);

/// The weights divided by the largest. Refuses negative, non-finite and all-zero weights.
struct RelativeWeights {
  RelativeWeights(const Workspace& workspace, const std::optional<ArrayView>& given, std::int64_t count);

  double total() const { return below_one + at_one; }

  Scratch<double> values;  ///< null if no weights were given
  double largest = 1;
  double below_one = 0;   ///< the sum of the values below 1
  double at_one;          ///< the number of values equal to 1
  bool any_tiny = false;  ///< whether a positive value is below 2^-900, and so may have been clamped
};

}  // namespace ogive::detail
