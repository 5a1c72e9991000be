#pragma once

// Where to put grids, and of which order. A plan decides speed and memory, never the error.

#include <optional>
#include <vector>

#include "kde/grid/spline_kernel.hpp"
#include "kde/grid/stages.hpp"
#include "kde/workspace.hpp"

namespace ogive::detail {

struct GridProblem {
  const Workspace& workspace;
  Cloud samples;
  Cloud queries;
  Box region{};  ///< holds every sample that matters
  Box query_box{};
  double axis_error = 0;  ///< for the SplineKernel
  double longest = 0;     ///< side of a grid, in bandwidths
};

struct GridPlan {
  SplineKernel kernel;
  std::vector<Branch> branches{};
  std::vector<Lattice> lattices{};
  std::int64_t nodes = 0;
  bool covers_region = false;
};

/// Two limbs, which then become the two sides of a convolution.
inline constexpr std::int64_t bytes_per_node = 16;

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

/// Whether grids are worth planning, from the numbers of points alone.
bool grids_may_pay(const GridProblem& problem);

/// Nothing if the caller's other methods are predicted to cost less.
std::optional<GridPlan> plan_grids(const GridProblem& problem);

}  // namespace ogive::detail
