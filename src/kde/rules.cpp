#include <cmath>

#include "float_mode.hpp"
#include "kde/spread.hpp"
#include "ogive/kde_statistics.hpp"
#include "text.hpp"

namespace ogive {

using detail::Exact;

Bandwidth choose_bandwidth(const Queue& queue, const ArrayView& samples, const KdeOptions& options) {
  const detail::IeeeMode ieee;
  const ArrayView points = detail::check_samples(queue, samples, options.weights);
  const std::int64_t d = points.shape()[1];
  const std::optional<BandwidthRule> rule = options.bandwidth.rule();
  if (!rule) {
    options.bandwidth.deviations(d);
    return options.bandwidth;
  }
  detail::check_covariance_shape(points);
  const detail::Workspace workspace(queue, options.after);
  const detail::WeightedSamples weighted(workspace, points, options.weights);
  const Exact count = weighted.effective_count();
  const Exact power = -1 / static_cast<Exact>(d + 4);
  if (rule == BandwidthRule::scott) return weighted.bandwidth(std::pow(count, power));
  if (rule == BandwidthRule::silverman) return weighted.bandwidth(std::pow(count * (d + 2) / 4, power));
  detail::refuse("bandwidth: that rule is not available yet");
}

}  // namespace ogive
