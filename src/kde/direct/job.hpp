#pragma once

// What a direct sum hands to a back end.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <optional>

#include "numeric/floats.hpp"
#include "ogive/array_view.hpp"
#include "ogive/kernel.hpp"

namespace ogive::detail {

/// log density = log_norm + ln(sum(weight * f(r)) / sum(weight)), for the f of the kernel. In terms of the
/// squared distance s between coordinates times `prescale`, a Gaussian f is 2^(-rate * s), so r^2 is
/// 2 ln(2) * rate * s.
struct KdeJob {
  ArrayView samples;  ///< (n, d)
  ArrayView queries;  ///< (m, d)
  ArrayView density;
  Kernel kernel;
  bool in_float64;
  double prescale;  ///< a power of two, so exact, that keeps squared distances in range
  double rate;
  std::optional<ArrayView> weights{};
  /// If given, it stands in for sum(weight). No weight is above it, and they need no checks: all may be zero.
  std::optional<double> weight_unit{};
  /// Null, or on the device, for each query the number of a sample to leave out, or -1. Needs a weight_unit.
  const std::int64_t* excluded = nullptr;
  /// Whether the first sample is taken off every point on reading, as 64-bit integers need.
  bool centre = false;
  double log_norm = 0;
  bool log = true;
};

/// Direct sums take each term as height * 2^(-rate * exponent), where the exponent includes a penalty for the
/// sample's weight. With s the squared distance between coordinates times `prescale`:
///   Gaussian      the height is 1, and the exponent s + penalty
///   exponential   the height is 1, and the exponent stretch * sqrt(s) + penalty
///   compact       the height is f(r) for r^2 = stretch * s, and the exponent is the penalty, or infinite
///                 where the height is zero
template <class Real>
struct DirectScales {
  explicit DirectScales(const KdeJob& job) : prescale(job.prescale), rate(job.rate) {
    if (job.kernel == Kernel::gaussian) return;
    const long double per_square = 2 * std::numbers::ln2_v<long double> * job.rate;
    rate = 1;
    if (job.kernel != Kernel::exponential) {
      // Rounded up, so that a sample exactly on the rim is outside.
      stretch = static_cast<double>(per_square * (1 + 2 * epsilon<Real>));
      return;
    }
    // This log density is finite long after r^2 has overflowed, so the width is made as small as it can be
    // before squares that matter underflow.
    constexpr int smallest_width = std::is_same_v<Real, float> ? -40 : -460;
    const int most = std::ilogb(prescale) + exponent_bias<Real> - 1;
    const int halvings = std::clamp(-smallest_width - std::ilogb(per_square) / 2, 0, most);
    prescale = std::ldexp(prescale, -halvings);
    stretch = std::ldexp(static_cast<double>(std::sqrt(per_square) * std::numbers::log2e), halvings);
  }

  double prescale;
  double rate;
  double stretch = 1;
};

}  // namespace ogive::detail
