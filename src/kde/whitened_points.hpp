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
  const double* weights = nullptr;  ///< the heights of the samples' kernels, from 0 to 1; null if all are 1
  /// Their logarithms, if some are so small that `weights` may have raised them to the least normal number.
  const double* log_weights = nullptr;
  /// For an adaptive estimate, what each sample's r^2 is multiplied by: 1 over the square of its factor.
  const double* stretches = nullptr;

  OGIVE_PORTABLE const double* point(std::int64_t i) const { return points + i * dimensions; }
  OGIVE_PORTABLE double weight(std::int64_t i) const { return weights != nullptr ? weights[i] : 1; }
  OGIVE_PORTABLE double stretch(std::int64_t i) const { return stretches != nullptr ? stretches[i] : 1; }

  /// The r^2 between point i and `other`.
  OGIVE_PORTABLE double square(std::int64_t i, const double* other) const {
    double sum = 0;
    for (std::int64_t j = 0; j < dimensions; ++j) sum += (point(i)[j] - other[j]) * (point(i)[j] - other[j]);
    return sum * scale * scale * stretch(i);
  }
};

}  // namespace ogive::detail
