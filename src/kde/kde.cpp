// The KDE's entry points. An isotropic kernel with no bounds, tolerance or leave_one_out goes to the back end
// as one job (direct/). Any other call goes to staged_kde.cpp, which whitens the points and chooses among
// direct/, grid/ and tree/. Each method has its kernels in cpu/ and gpu/. docs/kde.md explains the methods.

#include "ogive/kde.hpp"

#include <algorithm>
#include <cmath>

#include "core/float_mode.hpp"
#include "core/text.hpp"
#include "kde/arguments.hpp"
#include "kde/direct/direct.hpp"
#include "kde/kernel_shape.hpp"
#include "kde/point_stages.hpp"
#include "kde/staged_kde.hpp"
#include "kde/whitener.hpp"
#include "numeric/exact.hpp"
#include "ogive/checks.hpp"
#include "ogive/dispatch.hpp"
#include "ogive/kde_statistics.hpp"

namespace ogive {

using detail::describe;
using detail::Exact;
using detail::grid_size;
using detail::refuse;

namespace {

/// How far covering_grid extends past the samples, in bandwidths.
constexpr double grid_margin = 3;

struct Precision {
  DType result;  ///< the narrowest type in which a KDE of this input type is computed
  bool centre;   ///< whether to subtract a centre first, because even float64 would round the input
};

const DispatchTable<Precision>& precisions() {
  using enum DType;
  static const DispatchTable<Precision> table{
      {{boolean, int8, int16, uint8, uint16, float16, bfloat16, float32}, {float32, false}},
      {{int32, uint32, float64}, {float64, false}},
      {{int64, uint64, time64}, {float64, true}},
  };
  return table;
}

void check_options(const KdeOptions& options, std::int64_t d) {
  if (!(options.tolerance >= 0 && options.tolerance < 1))
    refuse("tolerance", "a number from 0 to below 1, such as 1e-4", options.tolerance);
  if (!options.bounds.empty() && std::ssize(options.bounds) != d)
    refuse("bounds", {"limits for each of ", d, " dimensions"}, options.bounds.size());
  for (const auto [low, high] : options.bounds) {
    if (!(low < high)) refuse("bounds", "a low limit below the high one", {"[", low, ", ", high, "]"});
  }
  if (!options.bandwidth.rule()) options.bandwidth.deviations(d);
}

void check_density(const Queue& queue, const check::Arguments& inputs, const ArrayView& density, DType dtype,
                   std::int64_t size) {
  const check::Arguments output{"density", density};
  check::dtype(output, dtype);
  check::size(output, size);
  check::writable(output);
  check::on_device_or_host(queue, inputs);
  check::on_device_or_host(queue, output);
  check::no_overlap(inputs, output);
}

void check_grid(const Shape& shape, const ArrayView& samples) {
  grid_size(shape);
  if (std::ssize(shape) == samples.shape()[1]) return;
  refuse("shape", {"a length for each of the ", samples.shape()[1], " dimensions of the samples"},
         describe(shape), "samples are rows, so they may need transposing");
}

/// The job for a call that needs no whitening or planning, if this is one. It reads the points in place.
std::optional<detail::KdeJob> unstaged_job(const ArrayView& samples, const ArrayView& queries,
                                           const ArrayView& density, const Bandwidth& bandwidth,
                                           const KdeOptions& options) {
  const std::int64_t d = samples.shape()[1];
  if (!detail::is_isotropic(bandwidth, d) || !options.bounds.empty() || options.leave_one_out ||
      options.tolerance > 0)
    return std::nullopt;
  const double deviation = bandwidth.deviations(d)[0];
  const detail::KernelShape shape(options.kernel, d);
  detail::KdeJob job = detail::direct_job(samples, queries, density, options.kernel, deviation * shape.width);
  job.weights = options.weights;
  job.log = options.log;
  job.centre = precisions().at(samples.dtype(), "samples").centre ||
               precisions().at(queries.dtype(), "queries").centre;
  job.log_norm = static_cast<double>(shape.log_height - static_cast<Exact>(d) * std::log(Exact{deviation}));
  return job;
}

}  // namespace

std::vector<DType> kde_dtypes() {
  return precisions().supported();
}

DType kde_result_dtype(DType samples, DType queries) {
  return std::max(precisions().at(samples, "samples").result, precisions().at(queries, "queries").result);
}

Event kde(const Queue& queue, const ArrayView& samples, const ArrayView& queries, const ArrayView& density,
          const KdeOptions& options) {
  const detail::IeeeMode ieee;
  const DType result = kde_result_dtype(samples.dtype(), queries.dtype());
  const ArrayView sample_points = detail::check_samples(queue, samples, options.weights);
  const ArrayView query_points = detail::as_points("queries", queries);
  const auto [n, d] = std::pair(sample_points.shape()[0], sample_points.shape()[1]);
  const std::int64_t m = query_points.shape()[0];
  if (query_points.shape()[1] != d) {
    refuse("queries", {"shape (m, ", d, "), the dimension of the samples"}, describe(queries.shape()),
           "both have a point in each row, so one may need transposing");
  }
  if (options.leave_one_out && m != n)
    refuse("queries", {"the ", n, " samples themselves with leave_one_out"}, {m, " points"});
  check_options(options, d);
  check_density(queue, {{"samples", samples}, {"queries", queries}, {"weights", options.weights}}, density,
                result, m);

  const Bandwidth bandwidth =
      options.bandwidth.rule() ? choose_bandwidth(queue, samples, options) : options.bandwidth;
  if (const auto job = unstaged_job(sample_points, query_points, density, bandwidth, options))
    return detail::backend_of(queue).kde(*job, options.after);
  detail::staged_kde({queue, options.after}, sample_points, query_points, density, bandwidth, options);
  return detail::join_events(queue, {}, {});
}

std::vector<double> kde(const ArrayView& samples, const ArrayView& queries, const KdeOptions& options) {
  const auto evaluate = [&]<class Real>(Real) {
    std::vector<Real> density(queries.ndim() == 0 ? 1 : queries.shape()[0]);
    kde(cpu_queue(), samples, queries, density, options);
    return std::vector<double>(density.begin(), density.end());
  };
  return kde_result_dtype(samples.dtype(), queries.dtype()) == DType::float32 ? evaluate(0.0F)
                                                                              : evaluate(0.0);
}

std::vector<double> GridAxis::coordinates() const {
  const detail::IeeeMode ieee;
  grid_size({points});
  if (!std::isfinite(high - low) || low > high)
    refuse("range", "finite limits with the low one first", {"[", low, ", ", high, "]"});
  if (points == 1) return {low};
  const double step = (high - low) / static_cast<double>(points - 1);
  std::vector<double> values(points, high);
  for (std::int64_t i = 0; i + 1 < points; ++i) values[i] = static_cast<double>(i) * step + low;
  return values;
}

Event kde_grid(const Queue& queue, const ArrayView& samples, const std::vector<GridAxis>& grid,
               const ArrayView& density, const KdeOptions& options) {
  const detail::IeeeMode ieee;
  const ArrayView sample_points = detail::check_samples(queue, samples, options.weights);
  Shape shape(grid.size());
  std::ranges::transform(grid, shape.begin(), &GridAxis::points);
  check_grid(shape, sample_points);
  check_options(options, std::ssize(grid));
  if (options.leave_one_out) refuse("leave_one_out", "false on a grid", "true", "kde scores the samples");
  const std::int64_t size = grid_size(shape);
  check_density(queue, {{"samples", samples}, {"weights", options.weights}}, density,
                kde_result_dtype(samples.dtype(), samples.dtype()), size);

  const detail::Workspace workspace(queue, options.after);
  detail::GridPoints stage{{}, {}, static_cast<int>(grid.size()), size, nullptr};
  std::vector<detail::Scratch<double>> coordinates;
  for (std::size_t j = 0; j < grid.size(); ++j) {
    stage.coordinates[j] = coordinates.emplace_back(workspace.upload(grid[j].coordinates())).data();
    stage.lengths[j] = shape[j];
  }
  const Bandwidth bandwidth = choose_bandwidth(queue, samples, options);
  const ArrayView points = queue.allocate(DType::float64, {size, stage.dimensions});
  stage.points = reinterpret_cast<double*>(points.data());
  workspace.run(detail::PointStage{stage});
  detail::staged_kde(workspace, sample_points, points, density, bandwidth, options);
  return detail::join_events(queue, {}, {});
}

std::vector<GridAxis> covering_grid(const Queue& queue, const ArrayView& samples, const Shape& shape,
                                    const KdeOptions& options) {
  const detail::IeeeMode ieee;
  const ArrayView points = detail::check_samples(queue, samples, options.weights);
  check_grid(shape, points);
  check_options(options, std::ssize(shape));
  const std::vector<double> deviations =
      choose_bandwidth(queue, samples, options).deviations(std::ssize(shape));
  std::vector<GridAxis> grid;
  for (std::int64_t j = 0; j < std::ssize(shape); ++j) {
    const ArrayView column =
        points.restrided({points.shape()[0]}, {points.strides()[0]}, j * points.strides()[1]);
    const auto [lowest, highest] = detail::finite_range(queue, column, options.after);
    const Interval bounds = options.bounds.empty() ? Interval{} : options.bounds[j];
    const auto within = [&](Exact x) { return static_cast<double>(std::clamp(x, bounds.low, bounds.high)); };
    grid.push_back({shape[j], within(detail::exact(lowest) - grid_margin * deviations[j]),
                    within(detail::exact(highest) + grid_margin * deviations[j])});
  }
  return grid;
}

}  // namespace ogive
