#pragma once

#include <array>
#include <vector>

#include "kde/fitted_kde.hpp"
#include "kde/lazy.hpp"

namespace ogive::detail {

/// What the copies of a Density share.
struct DensityState {
  DensityState(const Queue& queue, const ArrayView& points, const KdeOptions& given);

  /// The fit that is accurate enough for queries of this dtype. Most estimates only ever need one.
  const FittedKde& fit(DType queries, double tolerance) const;

  Workspace workspace;
  ArrayView samples;
  KdeOptions options;
  std::array<Lazy<FittedKde>, 4> fits;  ///< for each WhiteningNeeds
  Lazy<Scratch<double>> cumulative_weights;
  /// Of random points with a fixed seed, each in order: their log densities, and in one dimension they
  /// themselves.
  Lazy<std::vector<double>> log_densities;
  Lazy<std::vector<double>> draws;
};

}  // namespace ogive::detail
