#pragma once

// What a direct sum hands to a back end.

#include <cstdint>
#include <optional>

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

}  // namespace ogive::detail
