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

/// Whether grids are worth planning, from the numbers of points alone.
bool grids_may_pay(const GridProblem& problem);

/// Nothing if the caller's other methods are predicted to cost less.
std::optional<GridPlan> plan_grids(const GridProblem& problem);

}  // namespace ogive::detail
