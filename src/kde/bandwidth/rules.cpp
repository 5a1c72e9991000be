#include "kde/bandwidth/rules.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/float_mode.hpp"
#include "core/text.hpp"
#include "kde/bandwidth/chunked_sums.hpp"
#include "kde/fitted_kde.hpp"
#include "kde/profiles.hpp"
#include "kde/whitening/periods.hpp"
#include "ogive/kde_statistics.hpp"

namespace ogive::detail {
namespace {

/// An octave is log2 of the bandwidth's multiple. Below the lowest, the likelihood would follow the rounding
/// errors between values that were meant to be equal.
constexpr double lowest_octave = -40;
constexpr double highest_octave = 20;
/// A Gaussian kernel has no maximum above this, but between two bounds the likelihood may rise for ever.
constexpr double highest_bounded_octave = 1;
/// The scan stops once the mean log density is this far below its best. Such a drop comes from isolated
/// samples, and narrower kernels only make it worse.
constexpr double stopping_drop = 0.5;
/// The step in octaves where the likelihood is a straight line, as it is for tight clusters.
constexpr double long_step = 4;
/// The width of the last bracket, in octaves. A smooth likelihood is finished by fitting a parabola. That of
/// a kernel with compact support has corners, so it needs a narrower bracket.
constexpr double smooth_bracket = 0.2;
constexpr double compact_bracket = 0.01;
/// The tolerance of each trial, as a fraction of n^(-4 / (d + 4)), which is about the height of the maximum.
constexpr double tolerance_fraction = 0.01;

struct Trial {
  double octave;
  double likelihood;
};

/// Maximises the leave-one-out likelihood: scans octaves up and down, then refines the highest peak.
class LikelihoodSearch {
 public:
  LikelihoodSearch(const Workspace& workspace, const ArrayView& points, const WeightedSamples& samples,
                   const KdeOptions& given)
      : workspace_(workspace),
        points_(points),
        samples_(samples),
        d_(static_cast<double>(samples.points.shape()[1])),
        options_{
            .kernel = given.kernel,
            .bounds = given.bounds,
            .log = true,
            .leave_one_out = true,
            .tolerance = tolerance_fraction * std::pow(samples.covariance.effective_count, -4 / (d_ + 4)),
            .period = given.period},
        scores_(workspace.queue().allocate(kde_result_dtype(points.dtype(), points.dtype()),
                                           {points.shape()[0], 1})) {
    if (given.weights) options_.weights = samples.weights.values.view();
  }

  double best_multiple(double start) {
    double octave = std::log2(start);
    while (octave > lowest_octave && !is_usable(octave)) --octave;
    std::vector<Trial> scan{trial(octave)};
    scan_wider(scan);
    std::ranges::reverse(scan);
    scan_narrower(scan);

    // The last trial is never a peak: there the likelihood has dropped, or ties are raising it without limit.
    std::optional<std::size_t> best;
    for (std::size_t i = 0; i + 1 < scan.size(); ++i) {
      const double here = scan[i].likelihood;
      const bool peak = here >= scan[i + 1].likelihood && (i == 0 || here >= scan[i - 1].likelihood);
      if (peak && (!best || here > scan[*best].likelihood)) best = i;
    }
    if (!best) {
      refuse("bandwidth", "a maximum of the leave-one-out likelihood",
             "that it grows without limit as the bandwidth shrinks, since every sample is tied with another",
             "merge ties into weights, use Scott's rule, or give a number");
    }
    return std::exp2(*best == 0 ? scan[0].octave : refine(scan[*best + 1], scan[*best], scan[*best - 1]));
  }

 private:
  /// Whether an exact estimate with this bandwidth is within the limit on images.
  bool is_usable(double octave) const {
    if (options_.bounds.empty() && !has_period(options_)) return true;
    KdeOptions options = options_;
    options.bandwidth = samples_.covariance.bandwidth(std::exp2(octave));
    return Whitener(workspace_, points_, options, {}).images(least_log_drop(0), Images::limit, 1).has_value();
  }

  Trial trial(double octave) {
    options_.bandwidth = samples_.covariance.bandwidth(std::exp2(octave));
    kde(workspace_.queue(), points_, points_, scores_, options_).wait();
    const SumScores stage{points_of(scores_), samples_.weights.values.data()};
    const auto mean =
        static_cast<double>(sum_in_chunks(workspace_, stage, scores_.size())[0] / samples_.weights.total());
    return {octave, std::isfinite(mean) ? mean : -infinity<double>};
  }

  void scan_wider(std::vector<Trial>& scan) {
    const bool enclosed = has_period(options_) || std::ranges::any_of(options_.bounds, [](Interval bounds) {
                            return isfinite(Exact{bounds.high} - bounds.low);
                          });
    while (scan.back().octave < highest_octave) {
      const Trial last = scan.back();
      if (!is_usable(last.octave + 1)) return;
      scan.push_back(trial(last.octave + 1));
      if (scan.back().likelihood < last.likelihood) return;
      if (enclosed && std::isfinite(last.likelihood) && scan.back().octave >= highest_bounded_octave) return;
    }
    refuse("bandwidth", "a maximum of the leave-one-out likelihood",
           "a sample that is too far from the others for any", "remove far outliers, or use Scott's rule");
  }

  void scan_narrower(std::vector<Trial>& scan) {
    while (scan.back().octave > lowest_octave) {
      const Trial last = scan.back();
      if (last.likelihood < std::ranges::max(scan, {}, &Trial::likelihood).likelihood - stopping_drop) return;
      const Trial before = scan[std::max<std::size_t>(scan.size(), 2) - 2];
      const double slope = (last.likelihood - before.likelihood) / (before.octave - last.octave);
      const bool straight = std::abs(slope / (d_ * std::numbers::ln2) - 1) < 1e-3;
      scan.push_back(trial(last.octave - (straight ? long_step : 1)));
    }
  }

  /// Golden-section search for the best octave in a bracket where `middle` has the highest likelihood.
  double refine(Trial low, Trial middle, Trial high) {
    const bool compact = is_compact(options_.kernel);
    while (high.octave - low.octave > (compact ? compact_bracket : smooth_bracket)) {
      const bool upward = high.octave - middle.octave > middle.octave - low.octave;
      Trial next = trial(std::lerp(middle.octave, upward ? high.octave : low.octave, 2 - std::numbers::phi));
      if (next.likelihood > middle.likelihood) std::swap(next, middle);
      (next.octave < middle.octave ? low : high) = next;
    }
    const double rise = (middle.likelihood - low.likelihood) / (middle.octave - low.octave);
    const double fall = (middle.likelihood - high.likelihood) / (high.octave - middle.octave);
    const double fraction = rise / (rise + fall);
    if (compact || std::isnan(fraction)) return middle.octave;
    return (middle.octave + std::lerp(low.octave, high.octave, fraction)) / 2;
  }

  const Workspace& workspace_;
  ArrayView points_;  ///< as they were given, while `samples_` may be unwrapped
  const WeightedSamples& samples_;
  double d_;
  KdeOptions options_;
  ArrayView scores_;
};

Exact multiple_by(BandwidthRule rule, const Workspace& workspace, const ArrayView& points,
                  const WeightedSamples& samples, const KdeOptions& options) {
  if (rule == BandwidthRule::sheather_jones) return sheather_jones_multiple(workspace, samples);
  const Exact multiple = rule_of_thumb_multiple(rule, samples.covariance);
  if (rule != BandwidthRule::leave_one_out) return multiple;
  return LikelihoodSearch(workspace, points, samples, options).best_multiple(static_cast<double>(multiple));
}

}  // namespace

Exact rule_of_thumb_multiple(BandwidthRule rule, const SampleCovariance& covariance) {
  const auto d = static_cast<Exact>(covariance.dimensions);
  const Exact scott = pow(Exact{covariance.effective_count}, -1 / (d + 4));
  return rule == BandwidthRule::silverman ? scott * pow(4 / (d + 2), 1 / (d + 4)) : scott;
}

}  // namespace ogive::detail

ogive::Bandwidth ogive::choose_bandwidth(const Queue& queue, const ArrayView& samples,
                                         const KdeOptions& options) {
  const detail::IeeeMode ieee;
  const ArrayView points = detail::check_samples(queue, samples, options.weights);
  detail::check_options(queue, points, options);
  const std::optional<BandwidthRule> rule = options.bandwidth.rule();
  if (!rule) return options.bandwidth;
  detail::check_covariance_shape(points);
  if (rule == BandwidthRule::sheather_jones && points.shape()[1] > 1) {
    detail::refuse("bandwidth", "one dimension for the Sheather-Jones rule", points.shape()[1],
                   "use the leave-one-out rule, or choose a number for each axis from its column");
  }
  const detail::Workspace workspace(queue, options.after);
  const ArrayView there = workspace.on_device(points);
  const detail::WeightedSamples weighted(
      workspace, detail::has_period(options) ? detail::unwrapped(workspace, there, options) : there,
      options.weights);
  return weighted.covariance.bandwidth(detail::multiple_by(*rule, workspace, there, weighted, options));
}
