#pragma once

// Random points from an estimate: a sample is chosen by weight, noise from its kernel is added, and the
// result is folded into the bounds or the period. Limited by logarithms.

#include <cstdint>

#include "kde/profiles.hpp"
#include "numeric/points.hpp"

namespace ogive::detail {

/// The SplitMix64 generator of Steele, Lea and Flood. Each draw has its own, so threads do not affect the
/// result.
class RandomStream {
 public:
  OGIVE_PORTABLE RandomStream(std::uint64_t seed, std::uint64_t draw)
      : state_(mixed(mixed(seed) + draw * step)) {}

  /// Above 0 and below 1.
  OGIVE_PORTABLE double uniform() {
    return (static_cast<double>(mixed(state_ += step) >> 12U) + 0.5) * 0x1p-52;
  }

  /// By Marsaglia's polar method.
  template <class Math>
  OGIVE_DEVICE double normal() {
    while (true) {
      const double x = 2 * uniform() - 1;
      const double y = 2 * uniform() - 1;
      const double square = x * x + y * y;
      if (square < 1) return x * Math::sqrt(-2 * Math::log(square) / square);
    }
  }

 private:
  static constexpr std::uint64_t step = 0x9E3779B97F4A7C15;

  OGIVE_PORTABLE static std::uint64_t mixed(std::uint64_t bits) {
    bits = (bits ^ bits >> 30U) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27U) * 0x94D049BB133111EB;
    return bits ^ bits >> 31U;
  }

  std::uint64_t state_;
};

/// The ends of one axis, either of which may be infinite.
struct AxisFold {
  double low;
  double high;
  bool periodic;

  template <class Math>
  OGIVE_DEVICE double folded(double x) const {
    if (x >= low && x <= high) return x;
    const double length = high - low;
    if (!is_finite(length)) return x < low ? low + (low - x) : high - (x - high);
    const double turns = Math::floor((x - low) / length);
    const double rest = (x - low) - turns * length;
    const bool mirrored = !periodic && turns != 2 * Math::floor(turns / 2);
    return clamp(mirrored ? high - rest : low + rest, low, high);
  }
};

struct DrawPoints {
  Points samples;
  const double* cumulative_weights;  ///< null if the weights are equal
  const double* stretches;           ///< as in WhitenedPoints
  Kernel kernel;
  const double* factor;  ///< the bandwidth's Cholesky factor times KernelShape::width, or only its diagonal
  bool diagonal;
  const AxisFold* folds;
  std::uint64_t seed;
  std::int64_t first;
  std::int64_t count;
  double* points;  ///< of all the draws, in C order

  OGIVE_PORTABLE std::int64_t tasks() const { return count; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t task) const {
    const std::int64_t d = samples.dimensions;
    RandomStream random(seed, first + task);
    const std::int64_t chosen = choose(random.uniform());
    double* point = points + (first + task) * d;
    double square = 0;
    for (std::int64_t j = 0; j < d; ++j) {
      point[j] = random.normal<Math>();
      square += point[j] * point[j];
    }
    double scale = kernel == Kernel::gaussian ? 1 : radius<Math>(random) / Math::sqrt(square);
    if (stretches != nullptr) scale /= Math::sqrt(stretches[chosen]);
    for (std::int64_t j = d - 1; j >= 0; --j) {
      double noise = point[j] * factor[diagonal ? j : j * d + j];
      for (std::int64_t k = 0; !diagonal && k < j; ++k) noise += point[k] * factor[j * d + k];
      point[j] = folds[j].folded<Math>(samples.read<double>(chosen, j) + scale * noise);
    }
  }

  OGIVE_DEVICE std::int64_t choose(double uniform) const {
    const std::int64_t last = samples.count - 1;
    if (cumulative_weights == nullptr)
      return lesser(static_cast<std::int64_t>(uniform * static_cast<double>(samples.count)), last);
    const double wanted = uniform * cumulative_weights[last];
    std::int64_t low = 0;
    for (std::int64_t high = last; low < high;) {
      const std::int64_t middle = (low + high) / 2;
      cumulative_weights[middle] < wanted ? low = middle + 1 : high = middle;
    }
    return low;
  }

  /// An r whose density is r^(d - 1) f(r): a gamma variate for the exponential kernel, and otherwise a beta
  /// variate, which is a product of powers of uniform ones. The cosine's is the Epanechnikov's, thinned by
  /// rejection.
  template <class Math>
  OGIVE_DEVICE double radius(RandomStream& random) const {
    const auto d = static_cast<double>(samples.dimensions);
    double sum = 0;
    for (std::int64_t j = 0; kernel == Kernel::exponential && j < samples.dimensions; ++j)
      sum -= Math::log(random.uniform());
    if (kernel == Kernel::exponential) return sum;
    while (true) {
      sum = Math::log(random.uniform()) / d;
      if (kernel != Kernel::tophat)
        sum += Math::log(random.uniform()) / (d + (kernel == Kernel::triangular ? 1 : 2));
      const double r = Math::exp(sum);
      if (kernel != Kernel::cosine || random.uniform() < cosine_series(ScalarOps<Math, double>{}, r * r))
        return r;
    }
  }
};

}  // namespace ogive::detail
