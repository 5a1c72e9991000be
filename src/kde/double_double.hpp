#pragma once

#include <cmath>

#include "kde/whitening.hpp"
#include "numeric/exact.hpp"

namespace ogive::detail {

/// The nearest float64, and what that misses.
inline Split split(Exact value) {
  const auto high = static_cast<double>(value);
  return {high, std::isfinite(high) ? static_cast<double>(value - high) : 0};
}

}  // namespace ogive::detail
