#include "kde/grid_points.hpp"

#include <algorithm>
#include <cmath>

#include "core/float_mode.hpp"
#include "core/text.hpp"
#include "kde/log_sums.hpp"
#include "kde/whitening/periods.hpp"
#include "ogive/kde_statistics.hpp"

namespace ogive {

using detail::Exact;
using detail::refuse;

namespace {

/// How far covering_grid extends past the samples, in bandwidths.
constexpr double grid_margin = 3;

void check_ends(const GridAxis& axis) {
  if (!std::isfinite(axis.high - axis.low) || axis.low > axis.high)
    refuse("range", "finite limits with the low one first", {"[", axis.low, ", ", axis.high, "]"});
}

}  // namespace

std::int64_t detail::check_grid_axes(const std::vector<GridAxis>& grid, const ArrayView& samples) {
  Shape shape(grid.size());
  std::ranges::transform(grid, shape.begin(), &GridAxis::points);
  const std::int64_t size = check_grid(shape, samples);
  std::ranges::for_each(grid, check_ends);
  return size;
}

ArrayView detail::grid_points(const Workspace& workspace, const std::vector<GridAxis>& grid) {
  GridPoints stage{{}, {}, static_cast<int>(grid.size()), 1, nullptr};
  std::vector<Scratch<double>> coordinates;
  for (std::size_t j = 0; j < grid.size(); ++j) {
    stage.coordinates[j] = coordinates.emplace_back(workspace.upload(grid[j].coordinates())).data();
    stage.count *= stage.lengths[j] = grid[j].points;
  }
  ArrayView points = workspace.queue().allocate(DType::float64, {stage.count, stage.dimensions});
  stage.points = reinterpret_cast<double*>(points.data());
  workspace.run(PointStage{stage});
  return points;
}

std::vector<double> GridAxis::coordinates() const {
  const detail::IeeeMode ieee;
  detail::grid_size({points});
  check_ends(*this);
  if (points == 1) return {low};
  const double step = (high - low) / static_cast<double>(points - 1);
  std::vector<double> values(points, high);
  for (std::int64_t i = 0; i + 1 < points; ++i) values[i] = static_cast<double>(i) * step + low;
  return values;
}

Event kde_grid(const Queue& queue, const ArrayView& samples, const std::vector<GridAxis>& grid,
               const ArrayView& density, const KdeOptions& options) {
  const detail::IeeeMode ieee;
  const ArrayView points = detail::check_samples(queue, samples, options.weights);
  const std::int64_t size = detail::check_grid_axes(grid, points);
  detail::check_options(queue, points, options);
  if (options.leave_one_out) refuse("leave_one_out", "false on a grid", "true", "kde scores the samples");
  const DType result = kde_result_dtype(samples.dtype(), samples.dtype());
  detail::check_result(queue,
                       {{"samples", samples}, {"weights", options.weights}, {"factors", options.factors}},
                       {"density", density}, result, size);

  const detail::Workspace workspace(queue, options.after);
  const ArrayView there = workspace.on_device(points);
  const KdeOptions chosen = detail::resolved(workspace, there, options);
  const auto needs = detail::WhiteningNeeds::of(chosen.bandwidth, samples.dtype(), result, options.tolerance);
  detail::write_densities(detail::FittedKde(workspace, there, chosen, needs),
                          detail::grid_points(workspace, grid), false, density,
                          {result == DType::float32, options.log, false, options.tolerance});
  return detail::join_events(queue, {}, {});
}

std::vector<GridAxis> covering_grid(const Queue& queue, const ArrayView& samples, const Shape& shape,
                                    const KdeOptions& options) {
  const detail::IeeeMode ieee;
  const ArrayView points = detail::check_samples(queue, samples, options.weights);
  detail::check_grid(shape, points);
  const std::vector<double> deviations =
      choose_bandwidth(queue, samples, options).deviations(std::ssize(shape));
  const Exact factor =
      options.factors
          ? std::max<Exact>(
                1, detail::exact(detail::finite_range(queue, *options.factors, options.after).lowest))
          : 1;
  std::vector<GridAxis> grid;
  for (std::int64_t j = 0; j < std::ssize(shape); ++j) {
    const auto [lowest, highest] = detail::finite_range(queue, detail::column_of(points, j), options.after);
    const detail::ExactInterval ends = detail::ends_of_axis(queue, points, options, j);
    const Exact margin =
        detail::period_of(options, j) > 0 ? detail::infinity<double> : grid_margin * factor * deviations[j];
    const auto within = [&](Exact x) { return static_cast<double>(std::clamp(x, ends.low, ends.high)); };
    grid.push_back(
        {shape[j], within(detail::exact(lowest) - margin), within(detail::exact(highest) + margin)});
  }
  return grid;
}

}  // namespace ogive
