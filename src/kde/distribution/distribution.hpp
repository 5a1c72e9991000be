#pragma once

// What a fitted KDE gives beside densities. The arguments are already checked, and arrays are on the fit's
// device. Each result is float64, in C order.

#include <cstdint>

#include "kde/fitted_kde.hpp"

namespace ogive::detail {

/// The gradient of the density or of its logarithm at (m, d) queries.
Scratch<double> find_gradients(const FittedKde& fit, const ArrayView& queries, bool log);

/// The cumulative distribution at (m, 1) queries.
Scratch<double> find_shares(const FittedKde& fit, const ArrayView& queries);

/// DrawPoints::cumulative_weights.
Scratch<double> cumulative_weights(const FittedKde& fit);

Scratch<double> draw_points(const FittedKde& fit, const ArrayView& samples, const Bandwidth& bandwidth,
                            const double* cumulative, std::uint64_t seed, std::int64_t count);

/// Copies such a result to a float32 or float64 array of its size.
void deliver(const Workspace& workspace, const Scratch<double>& values, const ArrayView& result);

}  // namespace ogive::detail
