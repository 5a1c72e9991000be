// The covariance comes from the shifted-data algorithm: one pass sums products about a guess at the mean,
// and the first moments then correct the sums. The pass is repeated with a better guess if that correction
// would cancel, and with an axis rescaled if its sum of squares overflowed or underflowed.

#include "kde/bandwidth/spread.hpp"

#include <algorithm>
#include <array>

#include "core/float_mode.hpp"
#include "core/text.hpp"
#include "kde/bandwidth/chunked_sums.hpp"
#include "kde/double_double.hpp"
#include "kde/triangular.hpp"
#include "ogive/checks.hpp"
#include "ogive/histogram.hpp"
#include "ogive/kde_statistics.hpp"

namespace ogive::detail {
namespace {

/// A pass gains 15 digits of the mean, so this many cover the whole range of float64.
constexpr int max_passes = 48;
/// The factor by which an axis is rescaled. One step down brings any sum of squares into range, but tiny
/// samples of tiny weight need two steps up.
constexpr double scale_step = 0x1p540;
constexpr double max_scale = 0x1p1023;
/// A smaller sum of squares may have lost terms to underflow.
constexpr double least_safe_sum = 0x1p-900;
/// Limits on the fraction of an axis's variance that is put down to rounding. The lower is a thousand times
/// the error of the sums. The upper lets coarsely rounded axes pass unless they are also closely correlated.
constexpr double least_noise = 1e-12;
constexpr double most_noise = 1e-3;

constexpr std::string_view give_a_number = "give the bandwidth as a number";

Exact scatter_at(const Moments& moments, std::int64_t j, std::int64_t k) {
  return moments.scatter[SumProducts::index(j, k)];
}

/// Fills in the origin, offset and scatter of `moments`. The origin ends as the mean, rounded to an Exact.
void find_mean_and_scatter(const Workspace& workspace, const ArrayView& samples,
                           const RelativeWeights& weights, Moments& moments) {
  const std::int64_t d = samples.shape()[1];
  const std::vector<double> guess = central_point(workspace, samples);
  moments.origin.assign(guess.begin(), guess.end());
  moments.offset.assign(d, 0);
  std::vector<double> scales(d, 1);
  bool converged = false;
  for (int pass = 0; pass < max_passes && !converged; ++pass) {
    std::vector<DoubleDouble> centre;
    centre.reserve(d);
    for (const Exact x : moments.origin) centre.push_back(to_double_double(x));
    const Scratch<DoubleDouble> device_centre = workspace.upload(centre);
    const Scratch<double> device_scales = workspace.upload(scales);
    const SumProducts stage{points_of(samples), weights.values.data(), device_centre.data(),
                            device_scales.data()};
    const std::vector<Exact> sums = sum_in_chunks(workspace, stage, samples.shape()[0]);
    const Exact* first = &sums[SumProducts::index(d, 0)];
    const Exact total = first[d];
    std::vector<Exact> units(d);
    std::ranges::transform(scales, units.begin(), [](Exact scale) { return 1 / scale; });
    moments.scatter.resize(SumProducts::index(d, 0));
    for (std::int64_t j = 0; j < d; ++j) {
      const Exact mean = first[j] / total;
      for (std::int64_t k = 0; k <= j; ++k)
        moments.scatter[SumProducts::index(j, k)] =
            (sums[SumProducts::index(j, k)] - mean * first[k]) * units[j] * units[k];
    }

    converged = true;
    for (std::int64_t j = 0; j < d; ++j) {
      const Exact squares = sums[SumProducts::index(j, j)];
      if (!isfinite(squares)) {
        if (scales[j] < 1) {
          finite_range(workspace.queue(), samples);  // refuses NaN and infinity, the usual cause
          refuse("samples", "values whose differences fit float64",
                 {"some on axis ", j, " that are so far apart that theirs overflows"}, "rescale the data");
        }
        scales[j] /= scale_step;
        converged = false;
      } else if (squares < least_safe_sum && scales[j] < max_scale) {
        scales[j] = std::min(scales[j] * scale_step, max_scale);
        converged = false;
      } else {
        const Exact mean = moments.origin[j] + first[j] / total / scales[j];
        if (mean != moments.origin[j] && first[j] * first[j] / total > squares / 2) converged = false;
        moments.offset[j] = (moments.origin[j] - mean) + first[j] / total / scales[j];
        moments.origin[j] = mean;
      }
    }
  }
}

/// The sum of w_i w_j over i != j. The largest weights are counted separately, since one of them
/// may be nearly all of the total, and total^2 - squares would then cancel.
Exact weight_of_pairs(const Workspace& workspace, const RelativeWeights& weights) {
  std::array<double, 2> squares{};
  if (weights.below_one > 0) {
    histogram(workspace.queue(), weights.values.view(), Axis::from_edges(std::array{0.0, 1.0, 1.0}), squares,
              {.weights = weights.values.view(), .squared = true})
        .wait();
  }
  const Exact ones = weights.at_one;
  const Exact others = weights.below_one;
  return ones * (ones - 1) + 2 * ones * others + (others * others - squares[0]);
}

Exact epsilon_of(DType dtype) {
  return is_floating(dtype) ? std::ldexp(1.0, -fraction_bits_of(dtype)) : 0;
}

/// The moments with weights in units of the largest.
Moments relative_moments(const Workspace& workspace, const ArrayView& samples,
                         const RelativeWeights& weights) {
  Moments moments{};
  find_mean_and_scatter(workspace, samples, weights, moments);
  const Exact total = moments.total_weight = Exact{weights.at_one} + weights.below_one;
  moments.largest_weight = 1;
  moments.weight_of_pairs = weight_of_pairs(workspace, weights);
  moments.squared_weights = weights.below_one == 0 ? total : total * total - moments.weight_of_pairs;
  moments.epsilon = epsilon_of(samples.dtype());
  return moments;
}

/// The Cholesky factor of the correlation matrix. Each row of its inverse is a combination of the axes that
/// has variance 1. The samples are refused as collinear if the axes' `noise` alone could give that variance.
std::vector<double> correlation_factor(const Moments& moments, const std::vector<double>& noise) {
  const std::int64_t d = std::ssize(noise);
  std::vector<Exact> scales(d);
  std::vector<double> correlations(d * d);
  for (std::int64_t j = 0; j < d; ++j) {
    scales[j] = 1 / sqrt(scatter_at(moments, j, j));
    for (std::int64_t k = 0; k <= j; ++k)
      correlations[k * d + j] =
          k == j ? 1 : static_cast<double>(scatter_at(moments, j, k) * scales[j] * scales[k]);
  }
  std::vector<double> factor = cholesky_factor(std::move(correlations), d);
  const std::vector<double> inverse = inverse_of_lower(factor, d);
  for (std::int64_t j = 0; j < d; ++j) {
    double from_noise = 0;
    for (std::int64_t i = 0; i <= j; ++i) from_noise += inverse[j * d + i] * inverse[j * d + i] * noise[i];
    if (!(from_noise < 1)) {
      refuse("samples", "spread in every direction",
             {"a singular covariance, as axis ", j, " is collinear with those before it to within rounding"},
             {"drop that axis or any far outlier, or ", give_a_number});
    }
  }
  return factor;
}

}  // namespace

void check_covariance_shape(const ArrayView& samples) {
  const auto [n, d] = std::pair(samples.shape()[0], samples.shape()[1]);
  if (n == 1 && d == 1) refuse("samples", "at least two", "one, whose covariance is singular", give_a_number);
  if (d >= n) {
    refuse("samples", "more samples than dimensions",
           {n, " in ", d, " dimensions, whose covariance is singular"},
           {"the data may be transposed, or else ", give_a_number});
  }
  if (d > max_covariance_dimensions) {
    refuse("samples", {"at most ", max_covariance_dimensions, " dimensions for a full covariance"}, d,
           {give_a_number, ", or one for each axis"});
  }
}

Moments sample_moments(const Queue& queue, const ArrayView& samples,
                       const std::optional<ArrayView>& weights) {
  const IeeeMode ieee;
  const Workspace workspace(queue, {});
  const ArrayView points = workspace.on_device(check_samples(queue, samples, weights));
  const RelativeWeights relative(workspace, weights, points.shape()[0]);
  Moments moments = relative_moments(workspace, points, relative);
  const Exact unit = moments.largest_weight = relative.largest;
  moments.total_weight *= unit;
  moments.squared_weights *= unit * unit;
  moments.weight_of_pairs *= unit * unit;
  for (Exact& sum : moments.scatter) sum *= unit;
  return moments;
}

Moments merge_moments(Moments a, Moments b) {
  const IeeeMode ieee;
  const std::int64_t d = std::ssize(a.origin);
  if (std::ssize(b.origin) != d) refuse("samples", {d, " dimensions in every part"}, b.origin.size());
  if (b.total_weight > a.total_weight) std::swap(a, b);  // the mean is nearer to the heavier origin
  const Exact total = a.total_weight + b.total_weight;
  const Exact cross_weight = a.total_weight * b.total_weight;
  std::vector<Exact> step(d);
  for (std::int64_t j = 0; j < d; ++j) {
    step[j] = (b.origin[j] - a.origin[j]) + (b.offset[j] - a.offset[j]);
    a.offset[j] += step[j] * (b.total_weight / total);
    for (std::int64_t k = 0; k <= j; ++k)
      a.scatter[SumProducts::index(j, k)] += scatter_at(b, j, k) + step[j] * step[k] * (cross_weight / total);
  }
  a.total_weight = total;
  a.largest_weight = std::max(a.largest_weight, b.largest_weight);
  a.squared_weights += b.squared_weights;
  a.weight_of_pairs += b.weight_of_pairs + 2 * cross_weight;
  a.epsilon = std::max(a.epsilon, b.epsilon);
  return a;
}

Exact total_weight(const Queue& queue, const ArrayView& weights) {
  const IeeeMode ieee;
  check::ndim({"weights", weights}, 1);
  check::on_device_or_host(queue, {"weights", weights});
  const RelativeWeights relative({queue, {}}, weights, weights.size());
  return (Exact{relative.at_one} + relative.below_one) * relative.largest;
}

SampleCovariance::SampleCovariance(const Moments& moments) : dimensions(std::ssize(moments.origin)) {
  const std::int64_t d = dimensions;
  const Exact total = moments.total_weight;
  const Exact pairs = moments.weight_of_pairs;
  if (pairs == 0) {
    refuse("samples", "at least two of positive weight", "one, whose covariance is singular", give_a_number);
  }
  effective_count = static_cast<double>(total * total / moments.squared_weights);

  std::vector<Exact> deviations;
  std::vector<double> noise;
  for (std::int64_t j = 0; j < d; ++j) {
    if (!(scatter_at(moments, j, j) > 0)) {
      refuse("samples", "values that vary", {"axis ", j, " constant, so the covariance is singular"},
             {d > 1 ? "drop that axis, or " : "", give_a_number});
    }
    deviations.push_back(sqrt(scatter_at(moments, j, j) * total / pairs));
    const Exact distance = (moments.origin[j] + moments.offset[j]) / deviations[j];
    const Exact rounding = moments.epsilon * moments.epsilon * (1 + distance * distance);
    noise.push_back(std::clamp(static_cast<double>(rounding), least_noise, most_noise));
  }
  const std::vector<double> correlated = correlation_factor(moments, noise);
  factor.resize(d * d);
  for (std::int64_t j = 0; j < d; ++j) {
    for (std::int64_t k = 0; k <= j; ++k) factor[j * d + k] = correlated[j * d + k] * deviations[j];
  }
}

Bandwidth SampleCovariance::bandwidth(Exact multiple) const {
  for (std::int64_t j = 0; j < dimensions; ++j) {
    if (const Exact width = factor[j * dimensions + j] * multiple; !fits_float64(width)) {
      refuse("samples", "a bandwidth within the range of float64",
             {"that the one for axis ", j, ", ", width, width > 1 ? ", overflows" : ", underflows"},
             "rescale the data");
    }
  }
  std::vector<double> rounded(factor.size());
  std::ranges::transform(factor, rounded.begin(), [&](Exact x) { return static_cast<double>(x * multiple); });
  return Bandwidth::from_factor(std::move(rounded));
}

WeightedSamples::WeightedSamples(const Workspace& workspace, const ArrayView& samples,
                                 const std::optional<ArrayView>& given_weights)
    : points(workspace.on_device(samples)),
      weights(workspace, given_weights, samples.shape()[0]),
      moments(relative_moments(workspace, points, weights)),
      covariance(moments) {}

}  // namespace ogive::detail

ogive::Spread ogive::sample_spread(const Queue& queue, const ArrayView& samples,
                                   const std::optional<ArrayView>& weights, const Events& after) {
  const detail::IeeeMode ieee;
  const ArrayView points = detail::check_samples(queue, samples, weights);
  detail::check_covariance_shape(points);
  const detail::WeightedSamples weighted({queue, after}, points, weights);
  return {weighted.covariance.bandwidth(1), weighted.covariance.effective_count};
}
