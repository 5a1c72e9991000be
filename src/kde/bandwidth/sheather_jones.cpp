// Botev, Grotowski and Kroese (2010), "Kernel density estimation via diffusion", section 5. The best
// bandwidth follows from the roughness of the density's second derivative, the best one for estimating that
// from the roughness of the third, and so on. The rule is a bandwidth that, used for the seventh, gives
// itself back. Ties add solutions near zero, so the widest is taken, by a search from above.
//
// Roughness is a sum over the power spectrum of a histogram. Only pairs within a few bandwidths add to it, so
// the samples are wound round a circle of thousands of bandwidths, which shrinks as the search descends. The
// bins are then fine enough however far the tails reach. Lengths are in the samples' standard deviations.

#include "kde/bandwidth/sheather_jones.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

#include "core/text.hpp"
#include "kde/bandwidth/stages.hpp"
#include "ogive/histogram.hpp"

namespace ogive::detail {
namespace {

using std::numbers::pi;

constexpr int bins = WindSamples::bins;
constexpr int highest_derivative = 7;
/// The samples are binned again when a bandwidth has fewer than the least bins. Those move it by about 0.1%.
constexpr double least_bins_per_bandwidth = 8;
constexpr double most_bins_per_bandwidth = 32;
/// Beyond this value of (frequency * bandwidth)^2 the terms of a roughness are below 1e-12 of its largest.
constexpr double last_exponent = 50;
/// Terrell (1990): this times n^(-1/5) is the best bandwidth for the smoothest density of unit variance.
constexpr double oversmoothing = 1.1438963110700713;
/// Narrower ones would follow the rounding errors between values that were meant to be equal.
constexpr double narrowest = 1e-12;
constexpr double slowest_descent = 0.9;
constexpr int bisections = 24;

/// The squared moduli of the first half of the discrete Fourier transform, by halving in frequency.
std::vector<double> power_spectrum(const std::vector<double>& values) {
  const std::size_t size = values.size();
  std::vector<std::complex<double>> turns(size / 2);
  for (std::size_t k = 0; k < size / 2; ++k)
    turns[k] = std::polar(1.0, -2 * pi * static_cast<double>(k) / static_cast<double>(size));
  std::vector<std::complex<double>> from(values.begin(), values.end());
  std::vector<std::complex<double>> to(size);
  for (std::size_t run = 1; run < size; run *= 2, from.swap(to)) {
    for (std::size_t first = 0; first < size / 2; first += run) {
      for (std::size_t i = first; i < first + run; ++i) {
        to[first + i] = from[i] + from[i + size / 2];
        to[first + i + run] = (from[i] - from[i + size / 2]) * turns[first];
      }
    }
  }
  std::vector<double> power(size / 2);
  for (std::size_t k = 0; k < size / 2; ++k) power[k] = std::norm(from[k]);
  return power;
}

class PlugIn {
 public:
  PlugIn(const Workspace& workspace, const WeightedSamples& samples)
      : workspace_(workspace),
        samples_(samples),
        deviation_(samples.bandwidth(1).deviations(1)[0]),
        centre_(central_point(workspace, samples.points())[0]),
        places_(workspace.scratch<std::uint16_t>(samples.points().size())) {
    // An outlier can drag the mean too far to subtract, and samples of no weight can do that to the median.
    if (std::abs(centre_ - samples.mean()[0]) > 2 * deviation_)
      centre_ = static_cast<double>(samples.mean()[0]);
  }

  /// The bandwidth that follows from using `pilot` for the highest derivative.
  double operator()(double pilot) {
    if (pilot * bins < least_bins_per_bandwidth * circumference_)
      wind(pilot * bins / most_bins_per_bandwidth);
    const double n = samples_.effective_count();
    double rough = roughness(highest_derivative, pilot);
    for (int order = highest_derivative - 1; order >= 2; --order) {
      double constant = (1 + std::exp2(-order - 0.5)) / 3 * std::sqrt(2 / pi);
      for (int odd = 3; odd < 2 * order; odd += 2) constant *= odd;
      rough = roughness(order, std::pow(constant / (n * rough), 1.0 / (2 * order + 3)));
    }
    return std::pow(2 * std::sqrt(pi) * n * rough, -0.2);
  }

 private:
  void wind(double circumference) {
    circumference_ = circumference;
    const double scale = std::ldexp(1.0, -std::clamp(std::ilogb(deviation_), -1000, 1000));
    workspace_.run(MomentStage{WindSamples{points_of(samples_.points()), centre_, scale,
                                           circumference * (deviation_ * scale), places_.data()}});
    const RelativeWeights& weights = samples_.weights();
    HistogramOptions options;
    if (weights.values.data() != nullptr) options.weights = weights.values.view();
    std::vector<double> shares(bins);
    histogram(workspace_.queue(), places_.view(), axis_, shares, options).wait();
    for (double& share : shares) share /= weights.total();
    power_ = power_spectrum(shares);
  }

  /// The integral of the square of a derivative of the estimate that has this bandwidth.
  double roughness(int order, double bandwidth) const {
    const double step = 2 * pi / circumference_ * bandwidth;
    double sum = 0;
    for (int k = 1; k < bins / 2 && (k * step) * (k * step) < last_exponent; ++k) {
      const double square = (k * step) * (k * step);
      double term = power_[k] * std::exp(-square);
      for (int i = 0; i < order; ++i) term *= square;
      sum += term;
    }
    return 2 * sum / circumference_ / std::pow(bandwidth, 2 * order);
  }

  const Workspace& workspace_;
  const WeightedSamples& samples_;
  double deviation_;
  double centre_;
  Scratch<std::uint16_t> places_;
  Axis axis_ = Axis::even(bins, 0, bins);
  double circumference_ = infinity<double>;
  std::vector<double> power_;
};

}  // namespace

double sheather_jones_multiple(const Workspace& workspace, const WeightedSamples& samples) {
  PlugIn plug_in(workspace, samples);
  double high = oversmoothing * std::pow(samples.effective_count(), -0.2);
  double low = high;
  // The plug-in rises with its pilot, so no solution lies between the two.
  while (true) {
    const double next = plug_in(low);
    if (!(next < low)) break;
    high = low;
    low = std::min(next, slowest_descent * high);
    if (low < narrowest) {
      refuse("bandwidth", "a Sheather-Jones solution above 1e-12 standard deviations",
             "none, as the samples are tied or coarsely rounded, or one is vastly far out",
             "use Silverman's rule, or give a number no smaller than the rounding step");
    }
  }
  for (int i = 0; i < bisections && low < high; ++i) {
    const double middle = std::sqrt(low * high);
    (plug_in(middle) < middle ? high : low) = middle;
  }
  return low;
}

}  // namespace ogive::detail
