#include "kde/whitening/periods.hpp"

#include <algorithm>
#include <complex>
#include <numbers>
#include <vector>

#include "kde/arguments.hpp"
#include "kde/bandwidth/stages.hpp"
#include "kde/point_stages.hpp"
#include "numeric/exact.hpp"
#include "ogive/histogram.hpp"

namespace ogive::detail {
namespace {

/// The circular mean only decides where the circle is cut, so a histogram of this many bins gives it well
/// enough.
constexpr int mean_bins = 256;

/// The circular mean of one column, less `centre`.
double circular_mean(const Workspace& workspace, const ArrayView& column, const RelativeWeights& weights,
                     double centre, double period) {
  const auto bins = workspace.scratch<std::uint16_t>(column.size());
  workspace.run(MomentStage{WrapSamples{points_of(column), centre, 1, period, bins.data()}});
  std::vector<double> masses(mean_bins);
  histogram(workspace.queue(), bins.view(), Axis::even(mean_bins, 0, WrapSamples::bins), masses,
            {.weights = weights.view()})
      .wait();
  constexpr double turn = 2 * std::numbers::pi;
  std::complex<double> sum = 0;
  for (int i = 0; i < mean_bins; ++i) sum += std::polar(masses[i], (i + 0.5) * turn / mean_bins);
  return std::arg(sum) / turn * period;
}

}  // namespace

bool has_period(const KdeOptions& options) {
  return std::ranges::any_of(options.period, [](double period) { return period > 0; });
}

ExactInterval ends_of_axis(const Queue& queue, const ArrayView& samples, const KdeOptions& options,
                           std::int64_t j) {
  const Exact period = period_of(options, j);
  const Interval bounds = options.bounds.empty() ? Interval{} : options.bounds[j];
  if (period == 0) return {bounds.low, bounds.high};
  const auto [lowest, highest] = finite_range(queue, column_of(samples, j));
  const Exact half = period / 2 * (1 + epsilon<float>);  // float32's pi is above pi
  const bool centred = exact(lowest) < 0 && exact(lowest) >= -half && exact(highest) <= half;
  return centred ? ExactInterval{-period / 2, period / 2} : ExactInterval{0, period};
}

ArrayView unwrapped(const Workspace& workspace, const ArrayView& samples, const KdeOptions& options) {
  const ArrayView points = workspace.on_device(samples);
  const RelativeWeights weights(workspace, options.weights, points.shape()[0]);
  std::vector<AxisMap> maps;
  for (const double centre : central_point(workspace, points)) {
    const std::int64_t j = std::ssize(maps);
    const double period = period_of(options, j);
    const double offset =
        period > 0 ? circular_mean(workspace, column_of(points, j), weights, centre, period) : 0;
    maps.push_back({DoubleDouble::sum(centre, offset), 1, period});
  }
  ArrayView copy = workspace.queue().allocate(DType::float64, points.shape());
  workspace.run(PointStage{Whitening{points_of(points), workspace.upload(maps).data(),
                                     workspace.upload(std::vector(maps.size(), 1.0)).data(), nullptr, nullptr,
                                     true, reinterpret_cast<double*>(copy.data())}});
  return copy;
}

}  // namespace ogive::detail
