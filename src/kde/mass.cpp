// The integral of a 1-D Gaussian KDE over an interval: the weighted mean of its kernels' masses there.

#include <algorithm>
#include <cmath>

#include "core/float_mode.hpp"
#include "core/text.hpp"
#include "kde/arguments.hpp"
#include "kde/bandwidth/chunked_sums.hpp"
#include "ogive/kde_statistics.hpp"

namespace ogive {

double kde_mass(const Queue& queue, const ArrayView& samples, double deviation, Interval between,
                const std::optional<ArrayView>& weights, const Events& after) {
  const detail::IeeeMode ieee;
  const ArrayView points = detail::check_samples(queue, samples, weights);
  if (points.shape()[1] != 1) {
    detail::refuse("samples", "one dimension", {"shape ", detail::describe(samples.shape())},
                   "pass one column for the mass along that axis");
  }
  const double checked_deviation = Bandwidth(deviation).deviations(1)[0];
  const detail::Exact from = between.low;
  const detail::Exact to = between.high;
  if (isnan(from) || isnan(to))
    detail::refuse("between", "two limits", "NaN", "use infinity for an open end");

  const detail::Workspace workspace(queue, after);
  const ArrayView device_points = workspace.on_device(points);
  const detail::RelativeWeights relative(workspace, weights, points.size());
  const auto [low, high] = std::minmax({static_cast<double>(from), static_cast<double>(to)});
  const detail::SumMasses stage{detail::points_of(device_points), relative.values.data(), low, high,
                                checked_deviation};
  const detail::Exact sum = sum_in_chunks(workspace, stage, points.size())[0];
  if (isnan(sum)) detail::throw_data_errors(detail::sample_not_finite);
  const double mass = std::min(static_cast<double>(sum / relative.total()), 1.0);
  return to < from ? -mass : mass;
}

}  // namespace ogive
