#pragma once

#include <vector>

#include "kde/grid/plan.hpp"

namespace ogive::detail {

/// The region of a problem as a tree of parts that could each have a grid.
struct Division {
  struct Part {
    Box space;
    Box filled;
    double samples;
    double queries;       ///< in reach
    double without_grid;  ///< its cost
    int second = 0;       ///< half, if it has any; the first is the next part
  };

  static Division whole(const GridProblem& problem);
  /// Cuts a subsample in halves of space until no part is longer than `reach`, that of the kernel.
  static Division by_subsample(const GridProblem& problem, double reach);

  std::vector<Part> parts;
  double samples_each = 1;  ///< how many samples one of the subsample stands for
};

}  // namespace ogive::detail
