#pragma once

// The Gaussian along one axis as a grid computes it: a B-spline from the sample to the nodes, taps from node
// to node, and the same B-spline from the nodes to the query. Lengths are in bandwidths.

#include <optional>
#include <vector>

namespace ogive::detail {

struct SplineShape {
  int order;  ///< even: the nodes that a point touches
  double step;
  double reach;  ///< a sample further than this from a query may be left out of its sum

  /// The taps on each side of the middle one.
  int radius() const;
};

/// A function of the distance is "within c" if it is below a sum of shifted Gaussians whose heights add up to
/// c. Summed over any samples, it is then below c times the peak of their exact sum.
struct SplineKernel {
  SplineShape shape;
  std::vector<double> pieces;  ///< as in GridSet
  std::vector<double> taps;    ///< 2 * radius + 1
  double error;                ///< what the kernel is off by is within this, at any position on the grid
  double gain;                 ///< what a sample gives the nodes, after the taps, is within this
};

/// About the coarsest shape of this order that meets `error`, or nothing if rounding rules the order out.
std::optional<SplineShape> guess_shape(int order, double error);

/// Refines the guess until the measured error is at most `error`.
std::optional<SplineKernel> fit_kernel(SplineShape guess, double error);

}  // namespace ogive::detail
