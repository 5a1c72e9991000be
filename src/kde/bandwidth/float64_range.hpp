#pragma once

// Bandwidths are worked out in long double, whose range holds the square of any float64, and then rounded.

#include <cmath>

#include "numeric/exact.hpp"

namespace ogive::detail {

/// Whether `value` rounds to a float64 within the KDE's relative error bound of 1e-12. It does not if it
/// overflows, or if it is so far below the normal range that digits are lost.
inline bool fits_float64(Exact value) {
  return std::abs(static_cast<double>(value) - value) <= 1e-12L * std::abs(value);
}

}  // namespace ogive::detail
