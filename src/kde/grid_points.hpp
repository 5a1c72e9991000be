#pragma once

// The points of kde_grid's grid, which have nothing to do with the method in grid/.

#include <vector>

#include "kde/workspace.hpp"
#include "ogive/kde.hpp"

namespace ogive::detail {

/// Checks a grid for these (n, d) samples, and returns its size.
std::int64_t check_grid_axes(const std::vector<GridAxis>& grid, const ArrayView& samples);

/// The points of a checked grid in C order, as (size, d) float64.
ArrayView grid_points(const Workspace& workspace, const std::vector<GridAxis>& grid);

}  // namespace ogive::detail
