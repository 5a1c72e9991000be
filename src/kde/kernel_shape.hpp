#pragma once

#include <cstdint>

#include "numeric/exact.hpp"
#include "ogive/kernel.hpp"

namespace ogive::detail {

/// The constants that normalise a kernel: with unit covariance in d dimensions it is exp(log_height) *
/// f(distance / width). They are Exact because the height's rounding error grows with d.
struct KernelShape {
  KernelShape(Kernel kernel, std::int64_t dimensions) {
    const Exact pi = Exact::pi();
    const auto d = static_cast<Exact>(dimensions);
    if (kernel == Kernel::gaussian) {
      log_height = -d * log(2 * pi) / 2;
      return;
    }
    const Exact log_sphere = log(Exact{2}) + d * log(pi) / 2 - log_gamma(d / 2);
    const bool exponential = kernel == Kernel::exponential;
    width = sqrt(exponential ? 1 / (d + 1) : d * moment(kernel, d - 1) / moment(kernel, d + 1));
    log_height = -log_sphere - (exponential ? log_gamma(d) : log(moment(kernel, d - 1))) - d * log(width);
  }

  Exact width = 1;
  Exact log_height;

 private:
  /// log(Gamma(x)), where x is a positive multiple of 1/2.
  static Exact log_gamma(Exact x) {
    Exact product = x == floor(x) ? 1 : sqrt(Exact::pi());
    int halvings = 0;
    for (Exact factor = x - 1; factor > 0; factor -= 1) {
      int exponent = 0;
      product = frexp(product * factor, &exponent);
      halvings += exponent;
    }
    return log(product) + halvings * Exact::ln2();
  }

  /// The integral of f(r) r^k from 0 to 1.
  static Exact moment(Kernel kernel, Exact k) {
    if (kernel == Kernel::tophat) return 1 / (k + 1);
    if (kernel == Kernel::epanechnikov) return 2 / ((k + 1) * (k + 3));
    if (kernel == Kernel::triangular) return 1 / ((k + 1) * (k + 2));
    // Integrate the cosine's Taylor series in 1 - r, term by term.
    const Exact angle = Exact::pi() / 2;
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
