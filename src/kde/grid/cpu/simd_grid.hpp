#pragma once

#include <cstdint>

#include "kde/grid/stages.hpp"

namespace ogive::cpu {

/// Highway versions of the stages in grid/stages.hpp, for this CPU's best instruction set.
struct GridKernels {
  void (*spread)(const detail::SpreadSamples& step, std::int64_t begin, std::int64_t end);
  void (*interpolate)(const detail::InterpolateQueries& step, std::int64_t begin, std::int64_t end);
  /// to[i] = the sum over k < count of taps[k] * from[i + k * pitch], for each i < width.
  void (*apply_taps)(const double* taps, std::int64_t count, const double* from, std::int64_t pitch,
                     double* to, std::int64_t width);
};

GridKernels best_grid_kernels(int order, std::int64_t dimensions);

}  // namespace ogive::cpu
