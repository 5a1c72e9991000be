#pragma once

// What the planner of grids takes each step of a KDE to cost.

#include "kde/grid/plan.hpp"

namespace ogive::detail {

/// In nanoseconds.
struct GridCosts {
  double call;       ///< of all the stages, on no data
  double subsample;  ///< to choose boxes
  double grid;       ///< for one more
  double node;       ///< and `tap` for each of its taps
  double tap;
  double point;  ///< and `touch` for each node that it touches
  double touch;
  double pair;        ///< summed directly
  double tree_point;  ///< to sort a point into a tree
};
/// Roughly, on one core of an AMD EPYC (Zen 3).
inline constexpr GridCosts cpu_grid_costs{2e5, 2e6, 3000, 10, 0.15, 12, 0.25, 1, 100};
/// Estimated for an H100.
inline constexpr GridCosts gpu_grid_costs{5e5, 2e6, 2000, 0.04, 0.001, 0.05, 0.005, 0.002, 2};

inline const GridCosts& costs_of(const GridProblem& problem) {
  return problem.workspace.like_cpu() ? cpu_grid_costs : gpu_grid_costs;
}

inline bool is_forced(const GridProblem& problem) {
  return problem.workspace.tuning().kde_method == KdeMethod::grids;
}

inline double direct_cost(const GridProblem& problem) {
  return costs_of(problem).pair * static_cast<double>(problem.samples.count) *
         static_cast<double>(problem.queries.count);
}

}  // namespace ogive::detail
