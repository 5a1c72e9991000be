#include "support/estimates.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numbers>

#include "kde/kernel_shape.hpp"

namespace ogive::test {
namespace {

using Point = std::vector<long double>;

constexpr long double nothing = -std::numeric_limits<long double>::infinity();
/// How many periods, or pairs of reflections, are summed on each side.
constexpr int turns = 4;

std::vector<long double> images_along(long double x, Interval bounds, long double period) {
  std::vector<long double> images;
  const long double length = bounds.high - bounds.low;
  for (int k = -turns; k <= turns; ++k) {
    if (period > 0) images.push_back(x + k * period);
    if (std::isfinite(length))
      images.insert(images.end(), {x + 2 * k * length, 2 * bounds.low - x + 2 * k * length});
  }
  if (!images.empty()) return images;
  images = {x, 2 * bounds.low - x, 2 * bounds.high - x};
  std::erase_if(images, [](long double image) { return std::isinf(image); });
  return images;
}

std::vector<Point> images_of(const Point& point, const KdeOptions& options) {
  std::vector<Point> images{{}};
  for (std::size_t j = 0; j < point.size(); ++j) {
    const std::vector<long double> along =
        images_along(point[j], options.bounds.empty() ? Interval{} : options.bounds[j],
                     options.period.empty() ? 0 : options.period[j]);
    std::vector<Point> longer;
    for (const Point& start : images) {
      for (const long double x : along) longer.emplace_back(start).push_back(x);
    }
    images = std::move(longer);
  }
  return images;
}

}  // namespace

long double log_profile(Kernel kernel, long double square) {
  const long double r = std::sqrt(square);
  if (kernel == Kernel::gaussian) return -square / 2;
  if (kernel == Kernel::exponential) return -r;
  if (r >= 1) return nothing;
  if (kernel == Kernel::tophat) return 0;
  if (kernel == Kernel::cosine) return std::log(std::cos(std::numbers::pi_v<long double> * r / 2));
  return std::log(kernel == Kernel::triangular ? 1 - r : 1 - square);
}

std::vector<double> normal(std::int64_t count, double deviation, Random& random) {
  std::vector<double> values(count);
  std::normal_distribution distribution(0.0, 1.0);
  for (double& value : values) value = deviation * distribution(random);
  return values;
}

KdeOptions PlainEstimate::all_options() const {
  KdeOptions all = options;
  if (!weights.empty()) all.weights = weights;
  if (!factors.empty()) all.factors = factors;
  return all;
}

LogDensity PlainEstimate::at(const Point& point, std::int64_t left_out) const {
  const detail::KernelShape shape(options.kernel, d);
  const bool diagonal = options.bandwidth.diagonal();
  const std::vector<double> factor = diagonal ? options.bandwidth.deviations(d) : options.bandwidth.factor(d);
  const auto pivot = [&](std::int64_t j) {
    return static_cast<long double>(factor[diagonal ? j : j * d + j]);
  };
  const std::int64_t n = std::ssize(samples) / d;
  const auto weight = [&](std::int64_t i) { return i == left_out ? 0.0L : weights.empty() ? 1 : weights[i]; };
  const long double heaviest = weights.empty() ? 1 : std::ranges::max(weights);
  std::vector<long double> terms;
  Point z(d);
  for (const Point& image : images_of(point, options)) {
    for (std::int64_t i = 0; i < n; ++i) {
      long double square = 0;
      for (std::int64_t j = 0; j < d; ++j) {
        z[j] = image[j] - samples[i * d + j];
        for (std::int64_t k = 0; !diagonal && k < j; ++k) z[j] -= factor[j * d + k] * z[k];
        z[j] /= pivot(j);
        square += z[j] * z[j];
      }
      const long double own = factors.empty() ? 1 : factors[i];
      long double term = log_profile(
          options.kernel, square / (own * own * shape.width.wide_real() * shape.width.wide_real()));
      if (term > nothing && (weight(i) != heaviest || own != 1))
        term += std::log(weight(i) / heaviest) - d * std::log(own);
      if (term > nothing) terms.push_back(term);
    }
  }
  if (terms.empty()) return {nothing, 0};
  const long double top = std::ranges::max(terms);
  long double sum = 0;
  long double total = 0;
  for (const long double term : terms) sum += term > top - 60 ? std::exp(static_cast<double>(term - top)) : 0;
  for (std::int64_t i = 0; i < n; ++i) total += weight(i) / heaviest;
  long double value = shape.log_height.wide_real() + top + std::log(sum / total);
  for (std::int64_t j = 0; j < d; ++j) value -= std::log(pivot(j));
  const long double highest = factors.empty() ? 0 : -d * std::log(std::ranges::min(factors));
  return {value, highest - top};
}

LogDensity PlainEstimate::at_row(const std::vector<double>& queries, std::int64_t row) const {
  return at(Point(&queries[row * d], &queries[row * d] + d), options.leave_one_out ? row : -1);
}

testing::AssertionResult PlainEstimate::bounds(const std::vector<double>& queries,
                                               const std::vector<double>& found, DType dtype,
                                               std::int64_t most) const {
  const bool single = dtype == DType::float32;
  for (std::int64_t q = 0; q < std::ssize(found); q += std::ssize(found) / most + 1) {
    const auto [expected, s] = at_row(queries, q);
    // A compact kernel's bound is on its width, which near the end of the support is a larger share of its
    // height.
    const long double growth =
        options.kernel == Kernel::gaussian || options.kernel == Kernel::exponential ? 1 + s : 4 * std::exp(s);
    const long double bound = (single ? 1e-5L : 1e-12L) * growth +
                              4 * (single ? FLT_EPSILON : DBL_EPSILON) * std::abs(expected) +
                              options.tolerance;
    if (found[q] == expected || (std::isfinite(expected) && std::abs(found[q] - expected) <= bound)) continue;
    return testing::AssertionFailure()
           << "query " << q << " gave " << found[q] << ", off by " << found[q] - expected
           << " with a bound of " << bound << " (" << name(dtype) << ", d = " << d << ", kernel "
           << static_cast<int>(options.kernel) << ")";
  }
  return testing::AssertionSuccess();
}

}  // namespace ogive::test
