#include "kde/grid/spline_kernel.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "kde/grid/stages.hpp"
#include "numeric/exact.hpp"

namespace ogive::detail {
namespace {

/// The error is measured at `phases` positions in a grid cell, for both sample and query. It is nearly a sine
/// wave with the cell's period, so those miss at most 15% of its height, which between_phases covers.
constexpr int phases = 8;
constexpr double between_phases = 1.25;
constexpr int bins_per_step = 2;

/// An empirical fit for each even order from 4: steps per bandwidth = slope * error^(-1 / order) + base.
struct StepRule {
  double slope;
  double base;
};
constexpr std::array<StepRule, 5> step_rules{
    {{0.58, -0.2}, {0.505, 0.15}, {0.485, 0.32}, {0.485, 0.47}, {0.475, 0.6}}};

double gaussian(double r) {
  return std::exp(-r * r / 2);
}

/// A bound on float64 rounding: one for each tap, and two for each term of either spline.
double rounding_of(const SplineShape& shape) {
  return (2 * shape.radius() + 1 + 4 * shape.order) * 0x1p-53;
}

/// The coefficients of the B-spline's polynomial pieces, by de Boor's recurrence.
std::vector<double> spline_pieces(int order) {
  using Polynomial = std::array<Exact, max_spline_order>;
  std::array<Polynomial, max_spline_order> pieces{{{1}}};
  for (int n = 2; n <= order; ++n) {
    for (int k = n - 1; k >= 0; --k) {
      const Polynomial left = k > 0 ? pieces[k - 1] : Polynomial{};
      const Polynomial right = pieces[k];
      for (int m = 0; m < n; ++m) {
        const Exact raised = m > 0 ? left[m - 1] - right[m - 1] : 0;
        pieces[k][m] = ((n - 1 - k) * left[m] + (k + 1) * right[m] + raised) / (n - 1);
      }
    }
  }
  std::vector<double> table(order * max_spline_order);
  for (int m = 0; m < order; ++m) {
    for (int k = 0; k < order; ++k)
      table[(order - 1 - m) * max_spline_order + k] = static_cast<double>(pieces[k][m]);
  }
  return table;
}

Exact power(Exact x, int exponent) {
  Exact product = 1;
  for (; exponent > 0; exponent /= 2, x *= x) product *= exponent % 2 == 1 ? x : 1;
  return product;
}

/// Solves a banded, positive definite Toeplitz system, given the non-zero start of its first row.
std::vector<Exact> solve_banded(const std::vector<Exact>& band, std::vector<Exact> values) {
  const auto size = std::ssize(values);
  const auto width = std::ssize(band);
  std::vector<Exact> rows;  // each row of the band, from the diagonal on
  for (std::int64_t i = 0; i < size; ++i) rows.insert(rows.end(), band.begin(), band.end());
  for (std::int64_t i = 0; i < size; ++i) {
    const Exact* row = &rows[i * width];
    for (std::int64_t j = 1; j < std::min<std::int64_t>(width, size - i); ++j) {
      const Exact factor = row[j] / row[0];
      for (std::int64_t k = j; k < width; ++k) rows[(i + j) * width + k - j] -= factor * row[k];
      values[i + j] -= factor * values[i];
    }
  }
  for (std::int64_t i = size - 1; i >= 0; --i) {
    for (std::int64_t j = 1; j < std::min<std::int64_t>(width, size - i); ++j)
      values[i] -= rows[i * width + j] * values[i + j];
    values[i] /= rows[i * width];
  }
  return values;
}

/// The least-squares filter over all positions of sample and query. The normal equations are integrals over
/// frequency, by the midpoint rule. Plain deconvolution would give taps that ring far beyond the radius.
std::vector<double> best_taps(const SplineShape& shape) {
  const int radius = shape.radius();
  const int points = radius + 2 * shape.order;
  // The aliases on each side. Further ones are below the errors for which this order is used.
  const int aliases = 1 + 48 / shape.order;
  const Exact pi = Exact::pi();
  std::vector<Exact> band(2 * shape.order - 1);
  std::vector<Exact> wanted(radius + 1);
  for (int i = 0; i < points; ++i) {
    const Exact angle = pi * (i + 0.5) / points;
    const Exact chord = 2 * sin(angle / 2);
    Exact splines = 0;
    Exact smoothed = 0;
    for (int m = -aliases; m <= aliases; ++m) {
      const Exact alias = angle + 2 * pi * m;
      const Exact both = power(chord / alias, 2 * shape.order);
      const Exact frequency = alias / shape.step;
      splines += both;
      if (abs(frequency) < 10) smoothed += both * exp(-frequency * frequency / 2);
    }
    const auto add_cosines = [&](std::vector<Exact>& sums, Exact height) {
      Exact rise = height * chord * chord / 2;
      for (Exact& sum : sums) {
        sum += height;
        rise -= chord * chord * height;
        height += rise;
      }
    };
    add_cosines(band, splines * splines);
    add_cosines(wanted, smoothed * sqrt(2 * pi) / shape.step);
  }
  std::vector<Exact> both_sides(wanted.rbegin(), wanted.rend() - 1);
  both_sides.insert(both_sides.end(), wanted.begin(), wanted.end());
  const std::vector<Exact> taps = solve_banded(band, both_sides);
  std::vector<double> rounded(taps.begin(), taps.end());
  return rounded;
}

/// The greatest magnitude of an even function in each bin of distance.
class Envelope {
 public:
  explicit Envelope(int steps) : heights_((steps + 1) * bins_per_step) {}

  /// `distance` is in units of step / phases.
  void include(int distance, double value) {
    double& height = heights_[std::abs(distance) / (phases / bins_per_step)];
    height = std::max(height, std::abs(value));
  }

  /// A c that the function is "within". Each bin gets a Gaussian in proportion to its height.
  double cover(double step) const {
    const int bins = static_cast<int>(heights_.size());
    const double width = step / bins_per_step;
    const int window = std::min(bins, static_cast<int>(3 / width));
    std::vector<double> least(window + 1);  // a Gaussian's minimum over the bin j away
    for (int j = 0; j <= window; ++j) least[j] = gaussian((j + 0.5) * width);
    double factor = 0;
    for (int i = 0; i < bins; ++i) {
      double sum = 0;
      for (int j = i - window; j < std::min(bins, i + window + 1); ++j)
        sum += heights_[j < 0 ? -1 - j : j] * least[std::abs(j - i)];
      if (heights_[i] > 0) factor = std::max(factor, heights_[i] / sum);
    }
    return between_phases * factor * 2 * std::reduce(heights_.begin(), heights_.end());
  }

 private:
  std::vector<double> heights_;
};

SplineKernel measured_kernel(const SplineShape& shape) {
  SplineKernel kernel{shape, spline_pieces(shape.order), best_taps(shape), 0, 0};
  const int order = shape.order;
  const int radius = shape.radius();
  const int steps = std::max(radius + order, static_cast<int>((shape.reach + 1.5) / shape.step));
  std::array<std::array<double, max_spline_order>, phases> basis{};
  for (int phase = 0; phase < phases; ++phase)
    spline_basis(kernel.pieces.data(), order, static_cast<double>(phase) / phases, basis[phase].data());
  std::vector<double> exact((steps + 1) * phases);
  for (int i = 0; i < std::ssize(exact); ++i) exact[i] = gaussian(i * shape.step / phases);

  Envelope errors(steps);
  Envelope values(steps + order);
  // By symmetry, queries need only be to the right of the sample, which is in cell 0.
  for (int from = 0; from < phases; ++from) {
    std::vector<double> nodes(steps + order);
    for (int i = 0; i < steps + order; ++i) {
      for (int k = std::max(0, i - radius); k < std::min(order, i + radius + 1); ++k)
        nodes[i] += basis[from][k] * kernel.taps[radius + i - k];
      values.include((i + 1 - order / 2) * phases - from, nodes[i]);
    }
    for (int to = from; to < steps * phases; ++to) {
      const auto& value = basis[to % phases];
      const double found = std::inner_product(value.begin(), value.begin() + order, &nodes[to / phases], 0.0);
      errors.include(to - from, found - exact[to - from]);
      if ((to - from + 1) * shape.step > shape.reach * phases) errors.include(to - from, exact[to - from]);
    }
  }
  kernel.error = errors.cover(shape.step) + rounding_of(shape);
  kernel.gain = values.cover(shape.step);
  return kernel;
}

}  // namespace

int SplineShape::radius() const {
  return static_cast<int>(std::ceil(reach / step));
}

std::optional<SplineShape> guess_shape(int order, double error) {
  const auto shape_for = [&](double allowed) {
    const auto [slope, base] = step_rules.at(order / 2 - 2);
    return SplineShape{order, 1 / (slope * std::pow(allowed, -1.0 / order) + base),
                       std::sqrt(2 * std::log(16 / allowed))};
  };
  const SplineShape rough = shape_for(error);
  if (rough.reach > 0.8 * max_tap_radius * rough.step || rounding_of(rough) > 0.75 * error)
    return std::nullopt;
  return shape_for(error - rounding_of(rough));
}

std::optional<SplineKernel> fit_kernel(SplineShape guess, double error) {
  for (int attempt = 0; attempt < 6 && guess.radius() <= max_tap_radius;
       ++attempt, guess.step *= 0.96, guess.reach += 0.05) {
    SplineKernel kernel = measured_kernel(guess);
    if (kernel.error <= error) return kernel;
  }
  return std::nullopt;
}

}  // namespace ogive::detail
