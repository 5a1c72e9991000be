#pragma once

// The stages that bandwidth rules and integrals run, most of them weighted sums over the samples. The rows
// are cut into chunks whose size does not depend on the threads, each chunk is added in order with
// compensated summation, and FoldChunks adds the chunks. On a GPU, float64 arithmetic limits the speed.

#include <cstdint>
#include <variant>

#include "kde/double_double.hpp"
#include "numeric/points.hpp"

namespace ogive::detail {

/// One step of compensated summation: `low` collects the rounding errors of `high`.
OGIVE_PORTABLE DoubleDouble plus(DoubleDouble sum, double term) {
  const DoubleDouble total = DoubleDouble::sum(sum.high, term);
  return {total.high, sum.low + total.low};
}

struct Chunks {
  std::int64_t rows;  ///< of all the chunks together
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
  const DoubleDouble* centre;
  const double* scales;
  Chunks chunks{};
  DoubleDouble* sums = nullptr;  ///< a packed lower triangle for each chunk

  OGIVE_PORTABLE static std::int64_t index(std::int64_t j, std::int64_t k) { return j * (j + 1) / 2 + k; }
  OGIVE_PORTABLE std::int64_t width() const { return index(samples.dimensions + 1, 0); }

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
    DoubleDouble sum{0, 0};
    for (std::int64_t i = chunks.begin(chunk); i < chunks.end(chunk); ++i) {
      const double root = weights == nullptr ? 1 : Math::sqrt(weights[i]);
      sum = plus(sum, z(i, j, root) * z(i, k, root));
    }
    sums[task] = sum;
  }
};

/// The sum of weight * P(low < x + deviation * N < high) for a standard normal N. NaN if an x is not finite.
struct SumMasses {
  static constexpr int series_terms = 8;

  Points samples;
  const double* weights;
  double low;
  double high;
  double deviation;
  Chunks chunks{};
  DoubleDouble* sums = nullptr;

  /// The standard normal's mass from a to b = a + length.
  template <class Math>
  OGIVE_DEVICE static double mass(double a, double b, double length) {
    constexpr double root_half = 0.70710678118654752;
    constexpr double peak = 0.39894228040143268;
    // Reflect the interval so that its far limit is in the upper tail, where erfc has a small relative error.
    const double near = a > -b ? a : -b;
    const double far = a > -b ? b : -a;
    const double middle = near + length / 2;
    if (!(length * (1 + middle) < 0.5))
      return (Math::erfc(near * root_half) - Math::erfc(far * root_half)) / 2;
    // Over a short interval the two erfc values would cancel, so integrate the density's Taylor series.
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
    DoubleDouble sum{0, 0};
    for (std::int64_t i = chunks.begin(chunk); i < chunks.end(chunk); ++i) {
      const double inside =
          mass<Math>(-samples.read<double>(i, 0, low) / deviation,
                     -samples.read<double>(i, 0, high) / deviation, (high - low) / deviation);
      sum = plus(sum, (weights == nullptr ? 1 : weights[i]) * inside + 0 * samples.read<double>(i, 0));
    }
    sums[chunk] = sum;
  }
};

/// The sum of weight * score over the samples of positive weight. A score is a log density, and may be -inf.
struct SumScores {
  Points scores;
  const double* weights;
  Chunks chunks{};
  DoubleDouble* sums = nullptr;

  OGIVE_PORTABLE static std::int64_t width() { return 1; }
  OGIVE_PORTABLE std::int64_t tasks() const { return chunks.count(); }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t chunk) const {
    DoubleDouble sum{0, 0};
    for (std::int64_t i = chunks.begin(chunk); i < chunks.end(chunk); ++i) {
      const double weight = weights == nullptr ? 1 : weights[i];
      if (weight > 0) sum = plus(sum, weight * scores.read<double>(i, 0));
    }
    sums[chunk] = sum;
  }
};

/// Adds up runs of the chunks' sums. Each total replaces the first sum of its run.
struct FoldChunks {
  static constexpr std::int64_t run_length = 96;

  DoubleDouble* sums;
  std::int64_t width;
  std::int64_t count;
  std::int64_t step;  ///< from one chunk that is still to be added to the next

  OGIVE_PORTABLE std::int64_t tasks() const { return ceil_div(count, step * run_length) * width; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t task) const {
    const std::int64_t first = task / width * step * run_length;
    DoubleDouble sum{0, 0};
    for (std::int64_t chunk = first; chunk < lesser(count, first + step * run_length); chunk += step) {
      const DoubleDouble part = sums[chunk * width + task % width];
      sum = plus({sum.high, sum.low + part.low}, part.high);
    }
    sums[first * width + task % width] = sum;
  }
};

/// Finds the bin of each 1-D sample on a periodic axis that has `centre` in the middle of its first bin.
struct WrapSamples {
  static constexpr int bins = 1 << 16;

  Points samples;
  double centre;
  double scale;   ///< a power of two that brings the samples' deviation near 1, so that no length overflows
  double period;  ///< after scaling
  std::uint16_t* bin_indices;

  OGIVE_PORTABLE std::int64_t tasks() const { return samples.count; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t i) const {
    const double periods = samples.read<double>(i, 0, centre) * scale / period + 0.5 / bins;
    bin_indices[i] =
        static_cast<std::uint16_t>(clamp<double>((periods - Math::floor(periods)) * bins, 0, bins - 1));
  }
};

struct MomentStage {
  std::variant<SumProducts, SumMasses, SumScores, FoldChunks, WrapSamples> step;
};

}  // namespace ogive::detail
