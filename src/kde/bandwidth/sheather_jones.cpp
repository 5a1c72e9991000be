// The improved Sheather-Jones rule of Botev, Grotowski and Kroese (2010), "Kernel density estimation via
// diffusion", section 5. The roughness of a function is the integral of its square. The best bandwidth
// follows from the roughness of the density's second derivative, the best bandwidth for estimating that from
// the roughness of the third, and so on up to a pilot bandwidth for the seventh. The rule is a fixed point: a
// pilot that leads back to itself. Ties add fixed points near zero, so a search from above takes the widest.
// If there are so many ties that it finds none, they are dealt with first.
//
// A roughness is a sum over the power spectrum of a histogram. Only pairs within a few bandwidths add to it,
// so the samples are binned modulo a period of thousands of bandwidths, which shrinks as the search descends.
// The bins are then fine enough however far the tails reach. Lengths are in the samples' standard deviations.

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <optional>

#include "core/text.hpp"
#include "kde/bandwidth/rules.hpp"
#include "kde/bandwidth/stages.hpp"
#include "ogive/histogram.hpp"

namespace ogive::detail {
namespace {

using std::numbers::pi;

constexpr int bins = WrapSamples::bins;
constexpr int highest_derivative = 7;
/// The samples are binned again when a bandwidth spans under 8 bins. At 8, the error is about 0.1%.
constexpr double least_bins_per_bandwidth = 8;
constexpr double most_bins_per_bandwidth = 32;
/// Beyond this value of (frequency * bandwidth)^2 the terms of a roughness are below 1e-12 of its largest.
constexpr double last_exponent = 50;
/// Terrell (1990): this times n^(-1/5) is the best bandwidth for the smoothest density of unit variance.
constexpr double oversmoothing = 1.1438963110700713;
/// Narrower bandwidths would follow the rounding errors between values that were meant to be equal.
constexpr double narrowest = 1e-12;
constexpr double slowest_descent = 0.9;  ///< each step multiplies the pilot by this or less
constexpr int bisections = 24;
/// Values count as rounded if their median gap is under this many times their first decile of gaps. Between
/// random values it is 6.6 times.
constexpr double most_uneven_rounding = 2;
/// A kernel of this many rounding steps leaves a ripple of 0.03% from the rounding.
constexpr double steps_per_bandwidth = 2.0 / 3;

/// The squared moduli of the first half of the discrete Fourier transform, by a radix-2 Stockham FFT.
std::vector<double> power_spectrum(const std::vector<double>& values) {
  const std::size_t size = values.size();
  std::vector<std::complex<double>> twiddles(size / 2);
  for (std::size_t k = 0; k < size / 2; ++k)
    twiddles[k] = std::polar(1.0, -2 * pi * static_cast<double>(k) / static_cast<double>(size));
  std::vector<std::complex<double>> from(values.begin(), values.end());
  std::vector<std::complex<double>> to(size);
  for (std::size_t run = 1; run < size; run *= 2, from.swap(to)) {
    for (std::size_t first = 0; first < size / 2; first += run) {
      for (std::size_t i = first; i < first + run; ++i) {
        to[first + i] = from[i] + from[i + size / 2];
        to[first + i + run] = (from[i] - from[i + size / 2]) * twiddles[first];
      }
    }
  }
  std::vector<double> power(size / 2);
  for (std::size_t k = 0; k < size / 2; ++k) power[k] = std::norm(from[k]);
  return power;
}

/// The map from a pilot bandwidth to the bandwidth that follows from it. Keeps its histogram between calls.
class PlugIn {
 public:
  PlugIn(const Workspace& workspace, const WeightedSamples& samples)
      : workspace_(workspace),
        samples_(samples),
        deviation_(samples.covariance.bandwidth(1).deviations(1)[0]),
        centre_(central_point(workspace, samples.points)[0]),
        bin_indices_(workspace.scratch<std::uint16_t>(samples.points.size())) {
    // The centre must lie among the samples, or subtracting it loses digits. The median resists outliers,
    // but ignores weights, so the mean replaces it if the two are far apart.
    if (abs(centre_ - samples.moments.origin[0]) > 2 * deviation_)
      centre_ = static_cast<double>(samples.moments.origin[0]);
  }

  double operator()(double pilot) {
    if (pilot * bins < least_bins_per_bandwidth * period_)
      bin_samples(pilot * bins / most_bins_per_bandwidth);
    const double n = samples_.covariance.effective_count;
    double rough = roughness(highest_derivative, pilot);
    for (int order = highest_derivative - 1; order >= 2; --order) {
      double constant = (1 + std::exp2(-order - 0.5)) / 3 * std::sqrt(2 / pi);
      for (int odd = 3; odd < 2 * order; odd += 2) constant *= odd;
      rough = roughness(order, std::pow(constant / (n * rough), 1.0 / (2 * order + 3)));
    }
    return std::pow(2 * std::sqrt(pi) * n * rough, -0.2);
  }

 private:
  void bin_samples(double period) {
    period_ = period;
    const double scale = std::ldexp(1.0, -std::clamp(std::ilogb(deviation_), -1000, 1000));
    workspace_.run(MomentStage{WrapSamples{points_of(samples_.points), centre_, scale,
                                           period * (deviation_ * scale), bin_indices_.data()}});
    const RelativeWeights& weights = samples_.weights;
    std::vector<double> masses(bins);
    histogram(workspace_.queue(), bin_indices_.view(), axis_, masses, {.weights = weights.view()}).wait();
    for (double& mass : masses) mass /= weights.total();
    power_ = power_spectrum(masses);
  }

  /// The roughness of the derivative of this order of the estimate with this bandwidth.
  double roughness(int order, double bandwidth) const {
    const double step = 2 * pi / period_ * bandwidth;
    double sum = 0;
    for (int k = 1; k < bins / 2 && (k * step) * (k * step) < last_exponent; ++k) {
      const double square = (k * step) * (k * step);
      double term = power_[k] * std::exp(-square);
      for (int i = 0; i < order; ++i) term *= square;
      sum += term;
    }
    return 2 * sum / period_ / std::pow(bandwidth, 2 * order);
  }

  const Workspace& workspace_;
  const WeightedSamples& samples_;
  double deviation_;
  double centre_;
  Scratch<std::uint16_t> bin_indices_;
  Axis axis_ = Axis::even(bins, 0, bins);
  double period_ = infinity<double>;
  std::vector<double> power_;
};

std::optional<double> widest_solution(const Workspace& workspace, const WeightedSamples& samples) {
  PlugIn plug_in(workspace, samples);
  double high = oversmoothing * std::pow(samples.covariance.effective_count, -0.2);
  double low = high;
  // plug_in is increasing, so no fixed point lies between a pilot and its result.
  while (true) {
    const double next = plug_in(low);
    if (!(next < low)) break;
    high = low;
    low = std::min(next, slowest_descent * high);
    if (low < narrowest) return std::nullopt;
  }
  for (int i = 0; i < bisections && low < high; ++i) {
    const double middle = std::sqrt(low * high);
    (plug_in(middle) < middle ? high : low) = middle;
  }
  return low;
}

/// The values of positive weight in order, less a centre. Each has the mean weight of the samples that share
/// it.
struct DistinctValues {
  DistinctValues(const Workspace& workspace, const WeightedSamples& samples) {
    const std::int64_t n = samples.points.size();
    const ArrayView on_host = workspace.subsample_rows(samples.points, n);
    const Points points = points_of(on_host);
    const double* on_device = samples.weights.values.data();
    const std::vector<double> given =
        on_device != nullptr ? workspace.download(on_device, n) : std::vector(n, 1.0);
    const auto centre = static_cast<double>(samples.moments.origin[0]);
    std::vector<std::pair<double, double>> sorted;
    for (std::int64_t i = 0; i < n; ++i) {
      if (const auto value = points.read<double>(i, 0, centre); given[i] > 0 && std::isfinite(value))
        sorted.emplace_back(value, given[i]);
    }
    std::int64_t compared = 0;
    std::ranges::sort(sorted, [&](const auto& a, const auto& b) {
      if (++compared % (1 << 20) == 0) check_interrupt();
      return a < b;
    });
    double ties = 0;
    for (const auto& [value, weight] : sorted) {
      if (values.empty() || value != values.back()) {
        values.push_back(value);
        weights.push_back(ties = 0);
      }
      weights.back() += (weight - weights.back()) / ++ties;
    }
  }

  /// The step to which the values are rounded, if they seem to be.
  std::optional<double> rounding_step() const {
    std::vector<double> gaps;
    for (std::size_t i = 1; i < values.size(); ++i) gaps.push_back(values[i] - values[i - 1]);
    std::ranges::sort(gaps);
    if (gaps.empty() || gaps[(gaps.size() - 1) / 2] >= most_uneven_rounding * gaps[gaps.size() / 10])
      return std::nullopt;
    return gaps[(gaps.size() - 1) / 2];
  }

  std::vector<double> values;
  std::vector<double> weights;
};

}  // namespace

double sheather_jones_multiple(const Workspace& workspace, const WeightedSamples& samples) {
  if (const auto solution = widest_solution(workspace, samples)) return *solution;
  const Exact deviation = samples.covariance.factor[0];
  const DistinctValues distinct(workspace, samples);
  if (const auto step = distinct.rounding_step())
    return static_cast<double>(steps_per_bandwidth * *step / deviation);
  const WeightedSamples once(workspace, as_points("samples", distinct.values), ArrayView(distinct.weights));
  const std::optional<double> solution = widest_solution(workspace, once);
  if (!solution) {
    refuse("bandwidth", "a Sheather-Jones solution above 1e-12 standard deviations",
           "none, as one sample is vastly far out, or many are all but equal",
           "use Silverman's rule, or give a number");
  }
  return static_cast<double>(*solution * once.covariance.factor[0] / deviation);
}

}  // namespace ogive::detail
