#pragma once

// The choice of grids and of the spline's order. A plan affects speed and memory, never the error bound.

#include <optional>
#include <vector>

#include "kde/grid/spline_kernel.hpp"
#include "kde/grid/stages.hpp"
#include "kde/workspace.hpp"

namespace ogive::detail {

struct GridProblem {
  const Workspace& workspace;
  WhitenedPoints samples;
  WhitenedPoints queries;
  double direct_share;  ///< the cost of the direct sum, as a share of a float64 one's
  Box region{};         ///< holds every sample within reach of a query
  Box query_box{};
  double axis_error = 0;  ///< the most that SplineKernel::error may be
  double longest = 0;     ///< the longest side allowed for a grid, in bandwidths
};

struct GridPlan {
  SplineKernel kernel;
  std::vector<BoxEntry> box_tree{};
  std::vector<GridLayout> layouts{};
  std::int64_t nodes = 0;
  bool covers_region = false;
};

/// A node's two limbs, which are reused as the input and output of a convolution.
inline constexpr std::int64_t bytes_per_node = 16;

/// The planner's cost model, in nanoseconds.
struct GridCosts {
  double call;       ///< the fixed cost of all the stages
  double subsample;  ///< building a CandidateTree from a subsample
  double grid;       ///< each extra grid
  double node;       ///< each node, plus `tap` for each filter tap
  double tap;
  double point;  ///< each point, plus `touch` for each node that it touches
  double touch;
  double pair;        ///< each sample and query in a direct sum
  double tree_point;  ///< sorting one point into a k-d tree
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
  return problem.direct_share * costs_of(problem).pair * static_cast<double>(problem.samples.count) *
         static_cast<double>(problem.queries.count);
}

/// A binary space partition of the problem's region, in preorder. Each candidate box could get a grid.
struct CandidateTree {
  struct Candidate {
    Box space;   ///< its share of the region
    Box filled;  ///< the padded bounding box of the subsample, within `space`
    double samples;
    double queries;       ///< those within reach; both counts are estimates
    double without_grid;  ///< the cost of summing its samples by other methods
    int second = 0;       ///< the index of its second child, or 0; the first child is the next candidate
  };

  static CandidateTree whole(const GridProblem& problem);
  /// Bisects a subsample's bounding box until no side is longer than `reach`, the kernel's cutoff.
  static CandidateTree by_subsample(const GridProblem& problem, double reach);

  std::vector<Candidate> candidates;
  double samples_each = 1;  ///< samples for each point of the subsample
};

/// A quick test, from the numbers of points alone, of whether grids could beat the direct sum.
bool grids_may_pay(const GridProblem& problem);

/// The cheapest plan, or nothing if the direct sum or the tree is predicted to be faster.
std::optional<GridPlan> plan_grids(const GridProblem& problem);

}  // namespace ogive::detail
