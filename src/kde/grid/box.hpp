#pragma once

#include <cstdint>

#include "ogive/detail/portable.hpp"

namespace ogive::detail {

inline constexpr int max_grid_dimensions = 3;

/// A closed, axis-aligned box in whitened coordinates.
struct Box {
  double low[max_grid_dimensions];
  double high[max_grid_dimensions];

  OGIVE_PORTABLE bool holds(const double* point, std::int64_t dimensions) const {
    for (int j = 0; j < dimensions; ++j) {
      if (point[j] < low[j] || point[j] > high[j]) return false;
    }
    return true;
  }

  bool is_empty(std::int64_t dimensions) const { return !holds(low, dimensions); }
};

inline Box widened(Box box, double margin) {
  for (int j = 0; j < max_grid_dimensions; ++j) {
    box.low[j] -= margin;
    box.high[j] += margin;
  }
  return box;
}

inline Box intersection(Box a, const Box& b) {
  for (int j = 0; j < max_grid_dimensions; ++j) {
    a.low[j] = greater(a.low[j], b.low[j]);
    a.high[j] = lesser(a.high[j], b.high[j]);
  }
  return a;
}

inline Box hull(Box a, const Box& b) {
  for (int j = 0; j < max_grid_dimensions; ++j) {
    a.low[j] = lesser(a.low[j], b.low[j]);
    a.high[j] = greater(a.high[j], b.high[j]);
  }
  return a;
}

}  // namespace ogive::detail
