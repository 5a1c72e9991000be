#pragma once

// The weighted sums over samples that bandwidth rules and integrals need. The rows are cut into chunks that
// depend on the problem alone, each chunk is summed in order and keeps what it rounds away, and the host adds
// the chunks. On a GPU each is limited by float64 arithmetic.

#include <cstdint>
#include <variant>

#include "kde/double_double.hpp"
#include "numeric/points.hpp"

namespace ogive::detail {

OGIVE_PORTABLE Split plus(Split sum, double term) {
  const Split total = Split::sum(sum.high, term);
  return {total.high, sum.low + total.low};
}

struct Chunks {
  std::int64_t rows;  ///< in all
  std::int64_t length;

  OGIVE_PORTABLE std::int64_t count() const { return ceil_div(rows, length); }
  OGIVE_PORTABLE std::int64_t begin(std::int64_t chunk) const { return chunk * length; }
  OGIVE_PORTABLE std::int64_t end(std::int64_t chunk) const { return lesser(rows, (chunk + 1) * length); }
};

/// The sums of z_j z_k for k <= j <= d, where z_j = sqrt(weight) * (x_j - centre_j) * scale_j and z_d is
/// sqrt(weight). So the last row of that triangle holds the first moments.
struct SumProducts {
  Points samples;
  const double* weights;  ///< null if they are equal
  const Split* centre;
  const double* scales;
  Chunks chunks;
  Split* sums;  ///< a triangle for each chunk

  OGIVE_PORTABLE static std::int64_t place(std::int64_t j, std::int64_t k) { return j * (j + 1) / 2 + k; }
  OGIVE_PORTABLE std::int64_t width() const { return place(samples.dimensions + 1, 0); }

  OGIVE_PORTABLE double z(std::int64_t i, std::int64_t j, double root) const {
    if (j == samples.dimensions) return root;
    return (samples.read<double>(i, j, centre[j].high) - centre[j].low) * (root * scales[j]);
  }

  OGIVE_PORTABLE std::int64_t tasks() const { return chunks.count() * width(); }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t task) const {
    const std::int64_t chunk = task / width();
    std::int64_t j = 0;
    std::int64_t k = task % width();
    while (k > j) k -= ++j;
    Split sum{0, 0};
    for (std::int64_t i = chunks.begin(chunk); i < chunks.end(chunk); ++i) {
      const double root = weights == nullptr ? 1 : Math::sqrt(weights[i]);
      sum = plus(sum, z(i, j, root) * z(i, k, root));
    }
    sums[task] = sum;
  }
};

/// The sum of weight * P(low < x + deviation * N < high), or NaN if a sample is not finite.
struct SumMasses {
  static constexpr int series_terms = 8;

  Points samples;
  const double* weights;
  double low;
  double high;
  double deviation;
  Chunks chunks;
  Split* sums;

  /// The standard normal's mass from a to b = a + length.
  template <class Math>
  OGIVE_DEVICE static double mass(double a, double b, double length) {
    constexpr double root_half = 0.70710678118654752;
    constexpr double peak = 0.39894228040143268;
    // By symmetry the far limit is in the upper tail, where erfc keeps its digits.
    const double near = a > -b ? a : -b;
    const double far = a > -b ? b : -a;
    const double middle = near + length / 2;
    if (!(length * (1 + middle) < 0.5))
      return (Math::erfc(near * root_half) - Math::erfc(far * root_half)) / 2;
    // Over a short interval those would cancel, so the density's Taylor series is integrated.
    const double half = length / 2;
    double earlier = 0;
    double term = 1;
    double series = 1;
    for (int k = 1; k <= 2 * series_terms; ++k) {
      const double next = (middle * half * term - half * half * earlier) / k;
      earlier = term;
      term = next;
      if (k % 2 == 0) series += term / (k + 1);
    }
    return peak * Math::exp(-middle * middle / 2) * length * series;
  }

  OGIVE_PORTABLE static std::int64_t width() { return 1; }
  OGIVE_PORTABLE std::int64_t tasks() const { return chunks.count(); }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t chunk) const {
    Split sum{0, 0};
    for (std::int64_t i = chunks.begin(chunk); i < chunks.end(chunk); ++i) {
      const double inside =
          mass<Math>(-samples.read<double>(i, 0, low) / deviation,
                     -samples.read<double>(i, 0, high) / deviation, (high - low) / deviation);
      sum = plus(sum, (weights == nullptr ? 1 : weights[i]) * inside + 0 * samples.read<double>(i, 0));
    }
    sums[chunk] = sum;
  }
};

/// The sum of weight * score over the positive weights, which is not finite if one of their scores is not.
struct SumScores {
  Points scores;
  const double* weights;
  Chunks chunks;
  Split* sums;

  OGIVE_PORTABLE static std::int64_t width() { return 1; }
  OGIVE_PORTABLE std::int64_t tasks() const { return chunks.count(); }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t chunk) const {
    Split sum{0, 0};
    for (std::int64_t i = chunks.begin(chunk); i < chunks.end(chunk); ++i) {
      const double weight = weights == nullptr ? 1 : weights[i];
      if (weight > 0) sum = plus(sum, weight * scores.read<double>(i, 0));
    }
    sums[chunk] = sum;
  }
};

/// Winds a line of samples round a circle of bins, with `centre` in the middle of the first.
struct WindSamples {
  static constexpr int bins = 1 << 16;

  Points samples;
  double centre;
  double scale;  ///< a power of two that brings the samples' deviation near 1, so that no length overflows
  double circumference;  ///< after scaling
  std::uint16_t* places;

  OGIVE_PORTABLE std::int64_t tasks() const { return samples.count; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t i) const {
    const double turns = samples.read<double>(i, 0, centre) * scale / circumference + 0.5 / bins;
    places[i] = static_cast<std::uint16_t>(clamp<double>((turns - Math::floor(turns)) * bins, 0, bins - 1));
  }
};

struct MomentStage {
  std::variant<SumProducts, SumMasses, SumScores, WindSamples> step;
};

}  // namespace ogive::detail
