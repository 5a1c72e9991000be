#pragma once

// The grid's approximation to the Gaussian along one axis: a B-spline from the sample to the nodes, a filter
// from node to node, and the same B-spline from the nodes to the query. Lengths are in bandwidths.

#include <optional>
#include <vector>

namespace ogive::detail {

struct SplineShape {
  int order;     ///< the number of nodes that a point touches; even
  double step;   ///< the spacing of the nodes
  double reach;  ///< a sample further than this from a query may be left out of its sum

  /// The number of filter taps on each side of the middle one.
  int radius() const;
};

/// A function of distance is "within c" if its magnitude is below a sum of shifted Gaussians whose heights
/// add up to c. Summed over any samples, it is then below c times the peak of their exact Gaussian sum.
struct SplineKernel {
  SplineShape shape;
  std::vector<double> pieces;  ///< as in GridSet
  std::vector<double> taps;    ///< 2 * radius + 1
  double error;                ///< the approximation's error is within this, at any position on the grid
  double gain;                 ///< one sample's values at the nodes, after the filter, are within this
};

/// Estimates the coarsest shape of this order that meets `error`, or nothing if rounding prevents that.
std::optional<SplineShape> guess_shape(int order, double error);

/// Refines the guess until the measured error is at most `error`.
std::optional<SplineKernel> fit_kernel(SplineShape guess, double error);

}  // namespace ogive::detail
