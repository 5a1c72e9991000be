#pragma once

// Axes that wrap round, as angles and times of day do.

#include <cstdint>

#include "kde/whitening/images.hpp"
#include "kde/workspace.hpp"
#include "ogive/kde.hpp"

namespace ogive::detail {

/// The period of axis j, or 0 if it has none.
inline double period_of(const KdeOptions& options, std::int64_t j) {
  return options.period.empty() ? 0 : options.period[j];
}

bool has_period(const KdeOptions& options);

/// The ends of axis j: its bounds, or the one period in which results are given. That starts at 0, or is
/// centred on 0 if the samples are.
ExactInterval ends_of_axis(const Queue& queue, const ArrayView& samples, const KdeOptions& options,
                           std::int64_t j);

/// A float64 copy of the samples for a bandwidth rule, less a centre. On an axis with a period, each is
/// within half a period of their circular mean.
ArrayView unwrapped(const Workspace& workspace, const ArrayView& samples, const KdeOptions& options);

}  // namespace ogive::detail
