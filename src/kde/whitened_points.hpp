#pragma once

#include <cstdint>

#include "ogive/detail/portable.hpp"

namespace ogive::detail {

/// A view of whitened float64 points on a device, in C order. The r of ogive/kernel.hpp is `scale` times
/// their distance. Coordinates are finite, but may be huge and far from zero, so subtract before scaling.
struct WhitenedPoints {
  const double* points;
  std::int64_t count;
  std::int64_t dimensions;
  double scale;
  const double* weights = nullptr;  ///< from 0 to 1; null if all are 1

  OGIVE_PORTABLE const double* point(std::int64_t i) const { return points + i * dimensions; }
  OGIVE_PORTABLE double weight(std::int64_t i) const { return weights != nullptr ? weights[i] : 1; }

  /// The r^2 between point i and `other`.
  OGIVE_PORTABLE double square(std::int64_t i, const double* other) const {
    double sum = 0;
    for (std::int64_t j = 0; j < dimensions; ++j) sum += (point(i)[j] - other[j]) * (point(i)[j] - other[j]);
    return sum * scale * scale;
  }
};

}  // namespace ogive::detail
