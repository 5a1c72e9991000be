#pragma once

// The job of a direct sum, and the constants that a back end derives from it.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <optional>

#include "numeric/exact.hpp"
#include "numeric/floats.hpp"
#include "ogive/array_view.hpp"
#include "ogive/kernel.hpp"

namespace ogive::detail {

/// Computes log density = log_norm + ln(sum(weight * f(r)) / sum(weight)) at each query. If s is the squared
/// distance between prescaled coordinates, r^2 = 2 ln(2) * rate * s, so a Gaussian f is 2^(-rate * s).
struct KdeJob {
  ArrayView samples;  ///< (n, d)
  ArrayView queries;  ///< (m, d)
  ArrayView density;
  Kernel kernel;
  bool in_float64;
  double prescale;  ///< keeps squared distances in range; a power of two, so it rounds nothing
  double rate;
  std::optional<ArrayView> weights{};
  /// If set, replaces sum(weight) and is at least the largest weight. Weights go unchecked, and may all be 0.
  std::optional<double> weight_unit{};
  /// Null, or a device array: the index of the sample that each query leaves out, or -1. Needs weight_unit.
  const std::int64_t* excluded = nullptr;
  /// Whether to subtract the first sample from each point as it is read, which 64-bit integers need.
  bool centre = false;
  /// Whether `weights` holds float64 logarithms of the weights. Needs a weight_unit of 1.
  bool log_weights = false;
  std::optional<ArrayView> stretches{};  ///< as in WhitenedPoints, and in the dtype of the samples
  double log_norm = 0;
  bool log = true;
};

/// From this many dimensions on, a Gaussian sum takes its squared distances from a matrix product, as
/// |q|^2 + |x|^2 - 2 q.x about a centre of the samples.
inline constexpr std::int64_t least_product_dimensions = 16;
/// That product's terms are summed in groups of this many, so that its rounding grows with this plus the
/// number of groups.
inline constexpr int product_group = 32;

/// The product form cancels for a pair that is close together and far from the centre. This is the share of
/// (|q|^2 + |x|^2) / 2 that 1 + r^2 / 2 must reach for its error to be within the bound, given the worst
/// number of roundings in a group. Closer pairs are computed again from their differences.
template <class Real>
Real least_product_share(std::int64_t dimensions, int roundings_per_group) {
  constexpr double allowed = std::is_same_v<Real, float> ? 0.8e-5 : 0.4e-12;  // a part of the contract's t
  constexpr int other_roundings = 10;  // centring, and adding the norms
  const auto roundings =
      roundings_per_group + ceil_div<std::int64_t>(dimensions, product_group) + other_roundings;
  return static_cast<Real>(static_cast<double>(roundings) * epsilon<Real> / 2 / allowed);
}

inline bool suits_product_form(const KdeJob& job) {
  return job.kernel == Kernel::gaussian && !job.stretches &&
         job.samples.shape()[1] >= least_product_dimensions;
}

/// The constants in a term of the sum, which is height * 2^(-rate * exponent). A sample's weight enters the
/// exponent as a "penalty", -log2(weight / largest weight) / rate. With s as in KdeJob:
///   Gaussian      height = 1, exponent = s + penalty
///   exponential   height = 1, exponent = stretch * sqrt(s) + penalty
///   compact       height = f(r) with r^2 = stretch * s, exponent = penalty (infinite if the height is 0)
template <class Real>
struct TermConstants {
  explicit TermConstants(const KdeJob& job) : prescale(job.prescale), rate(job.rate) {
    if (job.kernel == Kernel::gaussian) return;
    const Exact per_square = 2 * Exact::ln2() * job.rate;
    rate = 1;
    if (job.kernel != Kernel::exponential) {
      // Round up, so that a sample at exactly r = 1 is outside the support.
      stretch = static_cast<double>(per_square * (1 + 2 * epsilon<Real>));
      return;
    }
    // The exponential kernel's log density is finite long after r^2 overflows, so scale the width down as far
    // as possible without underflow in the squares that matter.
    constexpr int smallest_width = std::is_same_v<Real, float> ? -40 : -460;
    const int most = std::ilogb(prescale) + exponent_bias<Real> - 1;
    const int halvings = std::clamp(-smallest_width - ilogb(per_square) / 2, 0, most);
    prescale = std::ldexp(prescale, -halvings);
    stretch = std::ldexp(static_cast<double>(sqrt(per_square) * std::numbers::log2e), halvings);
  }

  double prescale;
  double rate;
  double stretch = 1;
};

}  // namespace ogive::detail
