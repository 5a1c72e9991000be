#include "kde/fitted_kde.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "kde/bandwidth/chunked_sums.hpp"
#include "kde/point_stages.hpp"
#include "kde/whitening/periods.hpp"
#include "ogive/kde_statistics.hpp"

namespace ogive::detail {
namespace {

/// The fraction of the allowed error that skipped images may use.
constexpr double image_share = 1e-3;
constexpr double float64_bound = 1e-12;  ///< the relative error that docs/contract.md allows

std::pair<double, double> range_of(const Workspace& workspace, const ArrayView& values) {
  const auto [lowest, highest] = sample_range(workspace.queue(), values).value_or(SampleRange{});
  return {static_cast<double>(exact(lowest)), static_cast<double>(exact(highest))};
}

/// A light sample in a sparse region would get a vast kernel. One that is wider than a closed axis is flat
/// along it already, and only needs more images.
double greatest_abramson_factor(const Queue& queue, const ArrayView& samples, const KdeOptions& options) {
  const std::vector<double> deviations = options.bandwidth.deviations(samples.shape()[1]);
  Exact greatest = max_factor;
  for (std::int64_t j = 0; j < std::ssize(deviations); ++j) {
    const ExactInterval ends = ends_of_axis(queue, samples, options, j);
    greatest = std::min(greatest, (ends.high - ends.low) / deviations[j]);
  }
  return std::max(1.0, static_cast<double>(greatest));
}

ArrayView abramson_factors(const Workspace& workspace, const ArrayView& samples, KdeOptions pilot) {
  const std::int64_t n = samples.shape()[0];
  pilot.log = true;
  pilot.leave_one_out = pilot.adaptive = false;
  const ArrayView scores =
      workspace.queue().allocate(kde_result_dtype(samples.dtype(), samples.dtype()), {n});
  kde(workspace.queue(), samples, samples, scores, pilot).wait();
  const RelativeWeights weights(workspace, pilot.weights, n);
  const Exact sum = sum_in_chunks(workspace, SumScores{points_of(scores), weights.values.data()}, n)[0];
  ArrayView factors = workspace.queue().allocate(DType::float64, {n});
  workspace.run(PointStage{AdaptFactors{points_of(scores), static_cast<double>(sum / weights.total()),
                                        greatest_abramson_factor(workspace.queue(), samples, pilot),
                                        reinterpret_cast<double*>(factors.data())}});
  return factors;
}

}  // namespace

KdeOptions resolved(const Workspace& workspace, const ArrayView& samples, KdeOptions options) {
  options.after = {};
  if (options.bandwidth.rule()) options.bandwidth = choose_bandwidth(workspace.queue(), samples, options);
  if (options.adaptive) options.factors = abramson_factors(workspace, samples, options);
  options.adaptive = false;
  return options;
}

Exact least_log_drop(double tolerance) {
  return -std::log(image_share * std::max(tolerance, float64_bound));
}

FittedKde::FittedKde(const Workspace& workspace, const ArrayView& samples, const KdeOptions& options,
                     WhiteningNeeds needs)
    : workspace_(workspace),
      kernel_(options.kernel),
      weights_(workspace, options.weights, samples.shape()[0]),
      whitener_(workspace, samples, options, needs) {
  samples_ = {nullptr, samples.shape()[0], samples.shape()[1], whitener_.scale(), weights_.values.data()};
  if (options.factors || weights_.any_tiny) find_heights(options);
  if (whitener_.has_images()) images(least_log_drop(options.tolerance));

  whitened_ = whitener_.whiten(samples);
  samples_.points = whitened_.points.data();
  const ArrayView faults(whitened_.faults.data(), DType::uint8, {samples_.count},
                         {.device = workspace.queue().device()});
  const auto worst = static_cast<PointFault>(range_of(workspace, faults).second);
  if (worst > PointFault::outside) throw_data_errors(sample_not_finite);
  if (worst == PointFault::outside)
    refuse("samples", "values within the bounds", "one outside", "remove it, or widen the bounds");
  tree_ = std::make_unique<const SampleTree>(workspace, samples_);
}

void FittedKde::find_heights(const KdeOptions& options) {
  const std::int64_t n = samples_.count;
  const auto there = [&](const std::optional<ArrayView>& array) {
    return array ? std::optional(workspace_.on_device(*array)) : std::nullopt;
  };
  const std::optional<ArrayView> weights = there(options.weights);
  const std::optional<ArrayView> factors = there(options.factors);
  heights_ = workspace_.scratch<double>(n);
  log_heights_ = workspace_.scratch<double>(n);
  if (factors) stretches_ = workspace_.scratch<double>(n);
  workspace_.run(PointStage{FindLogHeights{
      weights ? points_of(*weights) : Points{}, factors ? points_of(*factors) : Points{}, weights_.largest,
      static_cast<double>(samples_.dimensions), n, log_heights_.data(), stretches_.data()}});
  log_highest_ = range_of(workspace_, log_heights_.view()).second;
  throw_data_errors(std::isinf(log_highest_) ? no_weight
                                             : 0);  // the weights have changed since they were checked
  workspace_.run(PointStage{ScaleHeights{log_heights_.data(), n, log_highest_, heights_.data()}});
  if (factors) {
    const auto [least, greatest] = range_of(workspace_, stretches_.view());
    least_factor_ = 1 / std::sqrt(greatest);
    greatest_factor_ = 1 / std::sqrt(least);
  }
  samples_.weights = heights_.data();
  samples_.stretches = stretches_.data();
  if (weights_.any_tiny || RelativeWeights(workspace_, heights_.view(), n).any_tiny)
    samples_.log_weights = log_heights_.data();
}

double FittedKde::total_height() const {
  return samples_.stretches != nullptr ? static_cast<double>(samples_.count) : weights_.total();
}

Images FittedKde::images(Exact log_drop, std::int64_t most) const {
  if (std::optional<Images> found = whitener_.images(log_drop, most, greatest_factor_))
    return std::move(*found);
  if (std::ranges::any_of(whitener_.axes(), [](const AxisExtent& axis) { return axis.map.period > 0; })) {
    refuse("period", {"axes that need at most ", most, " images"}, "more",
           "wrap fewer axes, or use a narrower bandwidth");
  }
  refuse("bounds", {"limits that need at most ", most, " mirror images"}, "more",
         "bound fewer axes, or use a narrower bandwidth");
}

const RoundedSamples& FittedKde::rounded_samples() const {
  return rounded_.get([&] {
    const std::int64_t n = samples_.count;
    RoundedSamples rounded{{workspace_.scratch<float>(n * samples_.dimensions), workspace_.scratch<float>(n)},
                           workspace_.upload(central_point(workspace_, view_of(workspace_, samples_))),
                           {}};
    workspace_.run(PointStage{
        RoundToFloat32{samples_, rounded.centre.data(), rounded.points.data(), rounded.squares.data()}});
    if (samples_.stretches == nullptr) return rounded;
    rounded.stretches = workspace_.scratch<float>(n);
    workspace_.run(PointStage{
        RoundToFloat32{{samples_.stretches, n, 1, 1}, nullptr, rounded.stretches.data(), nullptr}});
    return rounded;
  });
}

double FittedKde::float32_radius() const {
  return least_factor_ * (kernel_ == Kernel::gaussian ? 50 : 35);
}

KdeJob FittedKde::float32_job(const float* queries, std::int64_t count, float* log_sums) const {
  const Device device = workspace_.queue().device();
  const RoundedSamples& rounded = rounded_samples();
  KdeJob job = whitened_job(workspace_, samples_, samples_, kernel_, ArrayView(log_sums, {count}, device));
  job.samples = ArrayView(rounded.points.data(), {samples_.count, samples_.dimensions}, device);
  job.queries = ArrayView(queries, {count, samples_.dimensions}, device);
  if (job.stretches) job.stretches = rounded.stretches.view();
  return job;
}

}  // namespace ogive::detail
