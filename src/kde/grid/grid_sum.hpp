#pragma once

#include <optional>

#include "kde/whitened_points.hpp"
#include "kde/workspace.hpp"
#include "ogive/detail/export.hpp"

namespace ogive::detail {

struct GridSums {
  /// For each query, the sum of weight * exp(-r^2 / 2) over the samples that are not left over.
  Scratch<double> sums;
  /// Null, or for each sample its weight if the caller must still sum it, and otherwise zero.
  Scratch<double> left_over;
  /// No sum is off by more than this.
  double error_bound;
};

/// Gaussian sums in 1 to 3 dimensions, by grids over the regions where those pay. Nothing if none does, or if
/// none can meet `error`. Each sum is off by at most `error` times the peak, over all of space, of the exact
/// sum of all samples, and `error_bound` is not far above that. The largest weight is 1.
OGIVE_INTERNAL_EXPORT std::optional<GridSums> sum_on_grids(const Workspace& workspace, const Cloud& samples,
                                                           const Cloud& queries, double error);

}  // namespace ogive::detail
