#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

#include "numeric/exact.hpp"
#include "ogive/kernel.hpp"
#include "system/system.hpp"

namespace ogive::detail {

/// The constants that normalise a kernel: with unit covariance in d dimensions it is exp(log_height) *
/// f(distance / width). They are long doubles because the height's rounding error grows with d.
struct KernelShape {
  KernelShape(Kernel kernel, std::int64_t dimensions) {
    constexpr Exact pi = std::numbers::pi_v<Exact>;
    const auto d = static_cast<Exact>(dimensions);
    if (kernel == Kernel::gaussian) {
      log_height = -d * std::log(2 * pi) / 2;
      return;
    }
    const Exact log_sphere = std::log(Exact{2}) + d * std::log(pi) / 2 - log_gamma(d / 2);
    const bool exponential = kernel == Kernel::exponential;
    width = std::sqrt(exponential ? 1 / (d + 1) : d * moment(kernel, d - 1) / moment(kernel, d + 1));
    log_height =
        -log_sphere - (exponential ? log_gamma(d) : std::log(moment(kernel, d - 1))) - d * std::log(width);
  }

  Exact width = 1;
  Exact log_height;

 private:
  /// The integral of f(r) r^k from 0 to 1.
  static Exact moment(Kernel kernel, Exact k) {
    if (kernel == Kernel::tophat) return 1 / (k + 1);
    if (kernel == Kernel::epanechnikov) return 2 / ((k + 1) * (k + 3));
    if (kernel == Kernel::triangular) return 1 / ((k + 1) * (k + 2));
    // Integrate the cosine's Taylor series in 1 - r, term by term.
    constexpr Exact angle = std::numbers::pi_v<Exact> / 2;
    Exact term = angle / ((k + 1) * (k + 2));
    Exact sum = 0;
    for (int j = 1; j < 16; ++j) {
      sum += term;
      term *= -angle * angle / ((k + 2 * j + 1) * (k + 2 * j + 2));
    }
    return sum;
  }
};

}  // namespace ogive::detail
