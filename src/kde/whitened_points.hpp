#pragma once

#include <cstdint>

#include "ogive/detail/portable.hpp"

namespace ogive::detail {

/// Whitened points on a device, in C order. The r of kernel.hpp is `scale` times the distance between two.
/// Coordinates are finite, but may be of any size and far from zero, so subtract before scaling.
struct Cloud {
  const double* points;
  std::int64_t count;
  std::int64_t dimensions;
  double scale;
  const double* weights = nullptr;  ///< from 0 to 1; null if all are 1

  OGIVE_PORTABLE const double* point(std::int64_t i) const { return points + i * dimensions; }
  OGIVE_PORTABLE double weight(std::int64_t i) const { return weights != nullptr ? weights[i] : 1; }

  /// r^2 from point i to another.
  OGIVE_PORTABLE double square(std::int64_t i, const double* other) const {
    double sum = 0;
    for (std::int64_t j = 0; j < dimensions; ++j) sum += (point(i)[j] - other[j]) * (point(i)[j] - other[j]);
    return sum * scale * scale;
  }
};

}  // namespace ogive::detail
