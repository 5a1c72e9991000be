// The grid stages on the CPU. Each thread spreads into privatised totals, which are then added up.

#include "kde/grid/stages.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "kde/cpu/operations.hpp"
#include "kde/grid/cpu/simd_grid.hpp"

namespace ogive::cpu {
namespace {

using detail::ceil_div;

/// Clearing and merging a thread's copy of the totals costs about this many additions to each total.
constexpr std::int64_t touches_per_copy = 32;
/// Columns that are convolved together, so that the rows under the taps stay in the L1 cache.
constexpr std::int64_t column_block = 64;
/// Nodes of the last axis that are convolved together.
constexpr std::int64_t segment = 1024;

std::int64_t touches_of(const detail::GridSet& grids, const detail::WhitenedPoints& points) {
  return points.count * std::llround(std::pow(grids.order, points.dimensions));
}

void run_step(const detail::SpreadSamples& step, const Resources& resources) {
  const std::int64_t size = step.limbs * step.grids.nodes;
  const std::int64_t touches = touches_of(step.grids, step.samples);
  const std::int64_t copies =
      std::min({std::int64_t{resources.workers_for(touches)} - 1, touches / (touches_per_copy * size),
                step.spare_bytes / (size * std::int64_t{sizeof(std::uint64_t)})});
  std::vector<std::uint64_t> others(copies * size);
  const auto spread = best_grid_kernels(step.grids.order, step.samples.dimensions).spread;
  for_each_polled(step.samples.count, points_per_poll, static_cast<int>(copies + 1),
                  [&](std::int64_t begin, std::int64_t end, int worker) {
                    detail::SpreadSamples own = step;
                    if (worker > 0) own.totals = &others[(worker - 1) * size];
                    spread(own, begin, end);
                  });
  for_each_piece(0, size, resources.workers_for(copies * size),
                 [&](std::int64_t begin, std::int64_t end, int) {
                   for (std::int64_t copy = 0; copy < copies; ++copy) {
                     std::transform(step.totals + begin, step.totals + end, &others[copy * size + begin],
                                    step.totals + begin, std::plus());
                   }
                 });
}

/// Convolves one grid, seen as lines along the axis, `pitch` of them side by side.
void convolve(const detail::ConvolveAxis& step, const detail::GridLayout& layout,
              const Resources& resources) {
  const auto apply_taps = best_grid_kernels(step.grids.order, 1).apply_taps;
  const std::int64_t radius = step.radius;
  const std::int64_t length = layout.lengths[step.axis];
  const std::int64_t pitch = layout.pitches[step.axis];
  const std::int64_t blocks = pitch == 1 ? ceil_div(length, segment) : ceil_div(pitch, column_block);
  const auto along_line = [&](const double* from, double* to, std::int64_t first) {
    const std::int64_t width = std::min(segment, length - first);
    const std::int64_t low = std::max<std::int64_t>(first - radius, 0);
    const std::int64_t high = std::min(first + width + radius, length);
    std::array<double, segment + 2 * detail::max_tap_radius> padded;
    double* end = std::fill_n(padded.data(), low - (first - radius), 0.0);
    std::fill_n(std::copy(from + low, from + high, end), first + width + radius - high, 0.0);
    apply_taps(step.taps, 2 * radius + 1, padded.data(), 1, to + first, width);
  };
  const auto across_lines = [&](const double* from, double* to, std::int64_t first) {
    for (std::int64_t i = 0; i < length; ++i) {
      const std::int64_t low = std::max<std::int64_t>(i - radius, 0);
      apply_taps(step.taps + (radius + low - i), std::min(i + radius + 1, length) - low,
                 from + low * pitch + first, pitch, to + i * pitch + first,
                 std::min(column_block, pitch - first));
    }
  };
  const std::int64_t tasks = layout.size / (length * pitch) * blocks;
  const int workers = resources.workers_for(layout.size * radius / 2);
  const std::int64_t pieces = std::min<std::int64_t>(tasks, 8 * workers);
  parallel_for(pieces, workers, [&](std::int64_t piece, int) {
    stop_if_asked();
    for (std::int64_t task = piece * tasks / pieces; task < (piece + 1) * tasks / pieces; ++task) {
      const std::int64_t start = layout.first + task / blocks * length * pitch;
      if (pitch == 1) {
        along_line(step.from + start, step.to + start, task % blocks * segment);
      } else {
        across_lines(step.from + start, step.to + start, task % blocks * column_block);
      }
    }
  });
  // A stencil's padded row may read these nodes and multiply them by zero, so they must be finite.
  std::fill_n(step.to + layout.first + layout.size, detail::max_spline_order, 0.0);
}

void run_step(const detail::ConvolveAxis& step, const Resources& resources) {
  for (int i = 0; i < step.grids.grid_count; ++i) convolve(step, step.grids.layouts[i], resources);
}

void run_step(const detail::InterpolateQueries& step, const Resources& resources) {
  const auto interpolate = best_grid_kernels(step.grids.order, step.queries.dimensions).interpolate;
  for_each_polled(step.queries.count, points_per_poll,
                  resources.workers_for(touches_of(step.grids, step.queries)),
                  [&](std::int64_t begin, std::int64_t end, int) { interpolate(step, begin, end); });
}

void run_step(const detail::RoundTotals& step, const Resources& resources) {
  run_tasks(step, resources, 2);
}

void run_step(const detail::FindPeaks& step, const Resources& resources) {
  run_tasks(step, resources, detail::grid_tile);
}

}  // namespace

void run(const detail::GridStage& stage, const Resources& resources) {
  std::visit([&](const auto& step) { run_step(step, resources); }, stage.step);
}

}  // namespace ogive::cpu
