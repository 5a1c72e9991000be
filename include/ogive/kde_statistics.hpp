#pragma once

// A KDE's bandwidth, covariance and integral. Samples are shaped (n) or (n, d). Every function blocks.

#include <optional>
#include <vector>

#include "ogive/detail/export.hpp"
#include "ogive/kde.hpp"

namespace ogive {

/// The bandwidth that `kde` would use: `options.bandwidth` itself, or the result of its rule. A rule refuses
/// samples that are constant along any direction.
OGIVE_EXPORT Bandwidth choose_bandwidth(const Queue& queue, const ArrayView& samples,
                                        const KdeOptions& options = {});

struct Spread {
  /// The unbiased weighted covariance, as numpy.cov gives it for `aweights`.
  Bandwidth covariance;
  /// The effective sample size: (sum of weights)^2 / sum of squared weights.
  double effective_samples;
};

/// The covariance and effective size of the samples. Refuses samples that are constant along any direction
/// to within their rounding, and more than 1,024 dimensions.
OGIVE_EXPORT Spread sample_spread(const Queue& queue, const ArrayView& samples,
                                  const std::optional<ArrayView>& weights = {}, const Events& after = {});

/// The integral from `low` to `high` of the Gaussian estimate of samples in one dimension. It is
/// negative if `high` is below `low`, and either may be infinite.
OGIVE_EXPORT double kde_mass(const Queue& queue, const ArrayView& samples, double deviation, Interval between,
                             const std::optional<ArrayView>& weights = {}, const Events& after = {});

}  // namespace ogive
