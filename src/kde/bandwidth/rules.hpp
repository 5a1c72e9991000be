#pragma once

// The rules that choose a bandwidth, as a multiple of the Cholesky factor of the samples' covariance.

#include "kde/bandwidth/spread.hpp"

namespace ogive::detail {

/// The multiple by Silverman's rule if that is `rule`, and otherwise by Scott's.
OGIVE_INTERNAL_EXPORT Exact rule_of_thumb_multiple(BandwidthRule rule, const SampleCovariance& covariance);

/// The multiple by the improved Sheather-Jones rule, for samples of one dimension.
double sheather_jones_multiple(const Workspace& workspace, const WeightedSamples& samples);

}  // namespace ogive::detail
