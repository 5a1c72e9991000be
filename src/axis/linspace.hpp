#pragma once

#include <cstdint>

#include "ogive/detail/portable.hpp"

namespace ogive::detail {

/// The arithmetic of numpy.linspace(lo, hi, bins + 1), for the host and for kernels. `rounded` rounds each
/// step to the type that NumPy computes in. The last edge is not computed: it is `hi`.
template <class Rounded>
class Linspace {
 public:
  /// Where hi - lo overflows, work `at_half_size`: halving such large numbers is exact.
  OGIVE_PORTABLE Linspace(std::int64_t bins, double lo, double hi, bool at_half_size, Rounded rounded)
      : rounded_(rounded),
        unit_(at_half_size ? 2 : 1),
        start_(rounded(lo / unit_)),
        step_(rounded(rounded(rounded(hi / unit_) - start_) / rounded(static_cast<double>(bins)))) {}

  OGIVE_PORTABLE double at(int i) const {
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
    const double offset =
        __builtin_fma(rounded_(i), step_, 0.0);  // a plain product would be fused with the sum
#else
    const double offset = rounded_(i) * step_;
#endif
    return rounded_(rounded_(offset) + start_) * unit_;
  }

 private:
  Rounded rounded_;
  double unit_;
  double start_;
  double step_;
};

}  // namespace ogive::detail
