#pragma once

#include <cstdint>

namespace ogive {

/// A KDE's kernel, as a function of the distance r after whitening. Each is stretched so that its covariance
/// is the bandwidth, and scaled so that it integrates to 1.
enum class Kernel : std::uint8_t {
  gaussian,      ///< exp(-r^2 / 2)
  epanechnikov,  ///< 1 - r^2 for r < 1
  tophat,        ///< 1 for r < 1
  triangular,    ///< 1 - r for r < 1
  cosine,        ///< cos(pi r / 2) for r < 1
  exponential,   ///< exp(-r)
};

}  // namespace ogive
