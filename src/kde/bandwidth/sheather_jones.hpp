#pragma once

#include "kde/bandwidth/spread.hpp"

namespace ogive::detail {

/// The improved Sheather-Jones bandwidth of samples in one dimension, in their standard deviations.
double sheather_jones_multiple(const Workspace& workspace, const WeightedSamples& samples);

}  // namespace ogive::detail
