#pragma once

#include "ogive/axis.hpp"
#include "ogive/queue.hpp"
#include "ogive/selection.hpp"

namespace ogive::detail {

/// x becomes ((x - centre) * scale)^exponent, in float64.
struct Power {
  int exponent = 1;  ///< 1 to 3
  double centre = 0;
  double scale = 1;
};

/// The exact sum, rounded once, of the powers of the selected samples that are in the one bin of `within`.
/// Blocks.
double power_sum(const Queue& queue, const ArrayView& samples, const Axis& within, const Selection& selection,
                 const Power& power);

}  // namespace ogive::detail
