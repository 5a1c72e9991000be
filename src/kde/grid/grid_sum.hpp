#pragma once

#include <optional>

#include "kde/whitened_points.hpp"
#include "kde/workspace.hpp"
#include "ogive/detail/export.hpp"

namespace ogive::detail {

struct GridSums {
  /// For each query, the sum of weight * exp(-r^2 / 2) over the samples that are not in `left_over`.
  Scratch<double> sums;
  /// Null, or for each sample its weight if it is on no grid and the caller must sum it, and otherwise zero.
  Scratch<double> left_over;
  /// No sum is off by more than this.
  double error_bound;
};

/// Approximates Gaussian sums in 1 to 3 dimensions, on grids over the regions where they are fastest. Returns
/// nothing if there is no such region, or if `error` cannot be met. Each sum is off by at most `error` times
/// the global peak of the exact sum, and `error_bound` is not far above that. The largest weight must be 1.
/// `direct_share` is the cost of the caller's direct sum, as a share of a float64 one's.
OGIVE_INTERNAL_EXPORT std::optional<GridSums> sum_on_grids(const Workspace& workspace,
                                                           const WhitenedPoints& samples,
                                                           const WhitenedPoints& queries, double error,
                                                           double direct_share = 1);

}  // namespace ogive::detail
