// One pass sums products about a guess at the mean, and the first moments correct them. The pass is repeated
// with a better guess if that correction would cancel, and in other units if a square left float64's range.

#include "kde/bandwidth/spread.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/float_mode.hpp"
#include "core/text.hpp"
#include "kde/bandwidth/chunked_sums.hpp"
#include "kde/bandwidth/float64_range.hpp"
#include "kde/double_double.hpp"
#include "ogive/checks.hpp"
#include "ogive/histogram.hpp"
#include "ogive/kde_statistics.hpp"

namespace ogive::detail {
namespace {

/// Factoring and inverting a covariance of this size takes about a second.
constexpr std::int64_t max_dimensions = 1024;
/// A pass gains 15 digits of the mean, so these cross the whole range of float64.
constexpr int max_passes = 48;
/// One such step down brings any sum of squares into range. Tiny samples of tiny weight need a second step
/// up.
constexpr double scale_step = 0x1p540;
constexpr double max_scale = 0x1p1023;
constexpr double least_safe_sum = 0x1p-900;
/// The share of an axis's variance that is taken for noise: at least a thousand times the error of the sums,
/// and so little that coarsely rounded axes pass unless they are also closely correlated.
constexpr double least_noise = 1e-12;
constexpr double most_noise = 1e-3;

constexpr std::string_view own_bandwidth = "give the bandwidth as a number";

struct Scatter {
  std::vector<Exact> mean;
  std::vector<Exact> residue;   ///< what rounding took from the mean
  std::vector<Exact> products;  ///< the triangle of weighted sums about the mean

  Exact at(std::int64_t j, std::int64_t k) const { return products[SumProducts::place(j, k)]; }
};

Scatter scatter_of(const Workspace& workspace, const ArrayView& samples, const RelativeWeights& weights) {
  const std::int64_t d = samples.shape()[1];
  const std::vector<double> guess = central_point(workspace, samples);
  Scatter scatter{{guess.begin(), guess.end()}, std::vector<Exact>(d), {}};
  std::vector<double> scales(d, 1);
  bool settled = false;
  for (int pass = 0; pass < max_passes && !settled; ++pass) {
    std::vector<Split> centre;
    centre.reserve(scatter.mean.size());
    for (const Exact x : scatter.mean) centre.push_back(split(x));
    const std::vector<Exact> sums = sum_in_chunks(workspace,
                                                  SumProducts{points_of(samples),
                                                              weights.values.data(),
                                                              workspace.upload(centre).data(),
                                                              workspace.upload(scales).data(),
                                                              {},
                                                              nullptr},
                                                  samples.shape()[0]);
    const Exact* first = &sums[SumProducts::place(d, 0)];
    const Exact total = first[d];
    scatter.products.clear();
    for (std::int64_t j = 0; j < d; ++j) {
      for (std::int64_t k = 0; k <= j; ++k) {
        scatter.products.push_back((sums[SumProducts::place(j, k)] - first[j] * first[k] / total) /
                                   scales[j] / scales[k]);
      }
    }

    settled = true;
    for (std::int64_t j = 0; j < d; ++j) {
      const Exact squares = sums[SumProducts::place(j, j)];
      if (!std::isfinite(squares)) {
        if (scales[j] < 1) {
          finite_range(workspace.queue(), samples);  // refuses NaN and infinity, the usual cause
          refuse("samples", "values whose differences fit float64",
                 {"some on axis ", j, " that are so far apart that theirs overflows"}, "rescale the data");
        }
        scales[j] /= scale_step;
        settled = false;
      } else if (squares < least_safe_sum && scales[j] < max_scale) {
        scales[j] = std::min(scales[j] * scale_step, max_scale);
        settled = false;
      } else {
        const Exact mean = scatter.mean[j] + first[j] / total / scales[j];
        if (mean != scatter.mean[j] && first[j] * first[j] / total > squares / 2) settled = false;
        scatter.residue[j] = (scatter.mean[j] - mean) + first[j] / total / scales[j];
        scatter.mean[j] = mean;
      }
    }
  }
  return scatter;
}

/// The sum of w_i w_j over i != j. The largest weight may be nearly all of the total, so it is kept apart.
Exact weight_of_pairs(const Workspace& workspace, const RelativeWeights& weights) {
  std::array<double, 2> squares{};
  if (weights.below_one > 0) {
    histogram(workspace.queue(), weights.values.view(), Axis::from_edges(std::array{0.0, 1.0, 1.0}), squares,
              {.weights = weights.values.view(), .squared = true})
        .wait();
  }
  const Exact ones = weights.at_one;
  const Exact rest = weights.below_one;
  return ones * (ones - 1) + 2 * ones * rest + (rest * rest - squares[0]);
}

/// The largest gap between neighbouring values of a type, over their size.
Exact spacing_of(DType dtype) {
  switch (dtype) {
    case DType::bfloat16: return 0x1p-7;
    case DType::float16: return 0x1p-10;
    case DType::float32: return 0x1p-23;
    case DType::float64: return 0x1p-52;
    default: return 0;
  }
}

/// Cholesky's factor of the correlations. Each row of its inverse is a combination of the axes with variance
/// 1, and the samples are collinear if the axes' `noise` would give one that much.
std::vector<Exact> correlation_factor(const Scatter& scatter, const std::vector<double>& noise) {
  const std::int64_t d = std::ssize(noise);
  std::vector<Exact> factor(d * d);
  std::vector<double> inverse(d * d);
  for (std::int64_t j = 0; j < d; ++j) {
    Exact* row = &factor[j * d];
    double* combination = &inverse[j * d];
    Exact variance_left = 1;
    combination[j] = 1;
    for (std::int64_t k = 0; k < j; ++k) {
      const Exact correlation = scatter.at(j, k) / std::sqrt(scatter.at(j, j) * scatter.at(k, k));
      row[k] = (correlation - std::inner_product(row, row + k, &factor[k * d], Exact{0})) / factor[k * d + k];
      variance_left -= row[k] * row[k];
      const auto share = static_cast<double>(row[k]);
      for (std::int64_t i = 0; i <= k; ++i) combination[i] -= share * inverse[k * d + i];
    }
    double from_noise = 0;
    for (std::int64_t i = 0; i <= j; ++i) from_noise += combination[i] * combination[i] * noise[i];
    if (!(variance_left > from_noise)) {
      refuse("samples", "spread in every direction",
             {"a singular covariance, as axis ", j, " is collinear with those before it to within rounding"},
             {"drop that axis or any far outlier, or ", own_bandwidth});
    }
    row[j] = std::sqrt(variance_left);
    for (std::int64_t i = 0; i <= j; ++i) combination[i] /= static_cast<double>(row[j]);
  }
  return factor;
}

}  // namespace

void check_covariance_shape(const ArrayView& samples) {
  const auto [n, d] = std::pair(samples.shape()[0], samples.shape()[1]);
  if (n == 1 && d == 1) refuse("samples", "at least two", "one, whose covariance is singular", own_bandwidth);
  if (d >= n) {
    refuse("samples", "more samples than dimensions",
           {n, " in ", d, " dimensions, whose covariance is singular"},
           {"the data may be transposed, or else ", own_bandwidth});
  }
  if (d > max_dimensions) {
    refuse("samples", {"at most ", max_dimensions, " dimensions for a full covariance"}, d,
           {own_bandwidth, ", or one for each axis"});
  }
}

PartMoments part_moments(const Queue& queue, const ArrayView& samples,
                         const std::optional<ArrayView>& weights) {
  const IeeeMode ieee;
  const Workspace workspace(queue, {});
  const ArrayView points = workspace.on_device(check_samples(queue, samples, weights));
  const RelativeWeights relative(workspace, weights, points.shape()[0]);
  const Scatter scatter = scatter_of(workspace, points, relative);
  const Exact unit = relative.largest;
  const Exact total = (Exact{relative.at_one} + relative.below_one) * unit;
  const Exact pairs = weight_of_pairs(workspace, relative) * unit * unit;
  PartMoments moments{total, unit, total * total - pairs, pairs, scatter.mean, scatter.residue, {}};
  const std::int64_t d = points.shape()[1];
  for (std::int64_t i = 0; i < d * d; ++i)
    moments.scatter.push_back(scatter.at(std::max(i / d, i % d), std::min(i / d, i % d)) * unit);
  return moments;
}

Exact total_weight(const Queue& queue, const ArrayView& weights) {
  const IeeeMode ieee;
  check::ndim({"weights", weights}, 1);
  check::on_device_or_host(queue, {"weights", weights});
  const RelativeWeights relative({queue, {}}, weights, weights.size());
  return (Exact{relative.at_one} + relative.below_one) * relative.largest;
}

WeightedSamples::WeightedSamples(const Workspace& workspace, const ArrayView& given,
                                 const std::optional<ArrayView>& weights)
    : points_(workspace.on_device(given)), weights_(workspace, weights, given.shape()[0]) {
  const std::int64_t d = given.shape()[1];
  const Scatter scatter = scatter_of(workspace, points_, weights_);
  const Exact total = Exact{weights_.at_one} + weights_.below_one;
  const Exact pairs = weight_of_pairs(workspace, weights_);
  if (pairs == 0) {
    refuse("samples", "at least two of positive weight", "one, whose covariance is singular", own_bandwidth);
  }
  effective_count_ =
      static_cast<double>(weights_.below_one == 0 ? total : total * total / (total * total - pairs));
  mean_ = scatter.mean;

  std::vector<Exact> deviations;
  std::vector<double> noise;
  for (std::int64_t j = 0; j < d; ++j) {
    if (!(scatter.at(j, j) > 0)) {
      refuse("samples", "values that vary", {"axis ", j, " constant, so the covariance is singular"},
             {d > 1 ? "drop that axis, or " : "", own_bandwidth});
    }
    deviations.push_back(std::sqrt(scatter.at(j, j) * total / pairs));
    const Exact rounding = spacing_of(given.dtype()) * std::hypot(1, mean_[j] / deviations[j]);
    noise.push_back(static_cast<double>(std::clamp<Exact>(rounding * rounding, least_noise, most_noise)));
  }
  factor_ = correlation_factor(scatter, noise);
  for (std::int64_t i = 0; i < d * d; ++i) factor_[i] *= deviations[i / d];
}

Bandwidth WeightedSamples::bandwidth(Exact multiple) const {
  const std::size_t d = mean_.size();
  for (std::size_t j = 0; j < d; ++j) {
    if (const Exact width = factor_[j * d + j] * multiple; !fits_float64(width)) {
      refuse("samples", "a bandwidth within the range of float64",
             {"that the one for axis ", j, ", ", width, width > 1 ? ", overflows" : ", underflows"},
             "rescale the data");
    }
  }
  std::vector<double> factor(factor_.size());
  std::ranges::transform(factor_, factor.begin(), [&](Exact x) { return static_cast<double>(x * multiple); });
  return Bandwidth::from_factor(std::move(factor));
}

}  // namespace ogive::detail

ogive::Spread ogive::sample_spread(const Queue& queue, const ArrayView& samples,
                                   const std::optional<ArrayView>& weights, const Events& after) {
  const detail::IeeeMode ieee;
  const ArrayView points = detail::check_samples(queue, samples, weights);
  detail::check_covariance_shape(points);
  const detail::WeightedSamples weighted({queue, after}, points, weights);
  return {weighted.bandwidth(1), weighted.effective_count()};
}
