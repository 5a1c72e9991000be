#pragma once

#include "histogram/weights.hpp"
#include "ogive/axis.hpp"
#include "ogive/queue.hpp"
#include "ogive/selection.hpp"

namespace ogive::detail {

/// The exact sum, rounded once, of `power` of the selected samples in the one bin of `within`. Waits for it.
double power_sum(const Queue& queue, const ArrayView& samples, const Axis& within, const Selection& selection,
                 const Power& power);

}  // namespace ogive::detail
