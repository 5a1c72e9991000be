#pragma once

// The stages that whiten points and check them.

#include <cstdint>

#include "kde/double_double.hpp"
#include "numeric/points.hpp"

namespace ogive::detail {

/// A number as `coarse`, a multiple of a power of two with few digits, plus a small rest.
struct SplitNumber {
  double coarse;
  double fine;

  /// `shifter` is 1.5 * 2^52 times that power of two.
  OGIVE_PORTABLE static SplitNumber of(DoubleDouble value, double shifter) {
    const double coarse = (value.high + shifter) - shifter;
    return {coarse, (value.high - coarse) + value.low};
  }
};

/// The first step of whitening, along one axis: x becomes (x - origin) * scale. If the axis has a period, x -
/// origin is first brought within half a period of `turns` periods.
struct AxisMap {
  /// Coordinates are split at 2^-8 bandwidths.
  static constexpr double shifter = 0x1.8p44;

  DoubleDouble origin;
  double scale;  ///< a power of two, about 1 over the bandwidth. It is negative for a mirror image.
  double period = 0;
  double turns = 0;

  OGIVE_PORTABLE DoubleDouble centred(double x) const {
    const DoubleDouble difference = DoubleDouble::sum(x, -origin.high);
    return {difference.high, difference.low - origin.low};
  }

  template <class Math>
  OGIVE_DEVICE DoubleDouble wrapped(DoubleDouble x) const {
    const DoubleDouble halves = DoubleDouble::halved(period, 0);
    // The products are exact only for a count of up to 26 bits, so a larger one is taken off in parts.
    while (greater(x.high, -x.high) > 0x1p26 * period) {
      const double part = DoubleDouble::halved(x.high / period, 0).high;
      const DoubleDouble rest = DoubleDouble::sum(x.high - part * halves.high, -part * halves.low);
      x = DoubleDouble::sum(rest.high, rest.low + x.low);
    }
    const double count = turns - Math::floor(x.high / period + 0.5);
    const DoubleDouble moved = DoubleDouble::sum(x.high, count * halves.high);
    return DoubleDouble::sum(moved.high, moved.low + x.low + count * halves.low);
  }

  OGIVE_PORTABLE SplitNumber scaled(DoubleDouble x) const {
    return SplitNumber::of({x.high * scale, x.low * scale}, shifter);
  }
};

/// Computes y = M x, for a lower triangular M and points x that have been through their AxisMaps.
///
/// With correlated axes the terms of a row cancel, which float64 results cannot afford. For those the product
/// is compensated by Ozaki's splitting: the coarse parts of x and of a row of M have so few digits that their
/// products add up exactly, and the other products are too small for their rounding to matter.
struct Whitening {
  Points from;
  const AxisMap* axes;
  /// M, with zero rows up to a multiple of product_rows, or only its diagonal.
  const double* matrix;
  const double* coarse;  ///< the parts of M, or both null if the product is not compensated
  const double* fine;
  bool diagonal;
  double* to;

  /// A 64-bit integer is centred before it is rounded to float64.
  template <class Math>
  OGIVE_DEVICE SplitNumber read(std::int64_t point, std::int64_t j) const {
    const AxisMap axis = axes[j];
    const bool is_float = from.dtype >= DType::float16 && from.dtype != DType::time64;
    const double value = from.read<double>(point, j, is_float ? 0 : axis.origin.high);
    const DoubleDouble x = is_float ? axis.centred(value) : DoubleDouble{value, -axis.origin.low};
    return axis.scaled(axis.period > 0 ? axis.wrapped<Math>(x) : x);
  }

  /// The product with one element of M, as its exact and its small part.
  OGIVE_PORTABLE SplitNumber times(SplitNumber x, std::int64_t element) const {
    if (coarse == nullptr) return {0, (x.coarse + x.fine) * matrix[element]};
    return {x.coarse * coarse[element], x.coarse * fine[element] + x.fine * matrix[element]};
  }

  OGIVE_PORTABLE std::int64_t tasks() const { return from.count * from.dimensions; }

  template <class Math>
  OGIVE_DEVICE void run(std::int64_t task) const {
    const std::int64_t row = task % from.dimensions;
    SplitNumber sum{0, 0};
    for (std::int64_t j = diagonal ? row : 0; j <= row; ++j) {
      const SplitNumber term =
          times(read<Math>(task / from.dimensions, j), diagonal ? j : row * from.dimensions + j);
      sum = {sum.coarse + term.coarse, sum.fine + term.fine};
    }
    to[task] = sum.coarse + sum.fine;
  }
};

/// What is wrong with a point: outside the bounds, not finite after whitening, or NaN. The highest wins.
enum class PointFault : std::uint8_t { none, outside, too_far, nan };

/// Finds each point's fault, and moves faulty points to zero so that later stages see finite coordinates.
struct CheckPoints {
  Points from;
  const DoubleDouble* bounds;  ///< null, or the low and high bound of each dimension
  double* whitened;
  PointFault* faults;

  OGIVE_PORTABLE std::int64_t tasks() const { return from.count; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t i) const {
    double* point = whitened + i * from.dimensions;
    PointFault fault = PointFault::none;
    for (std::int64_t j = 0; j < from.dimensions; ++j) {
      if (!is_finite(point[j])) fault = PointFault::too_far;
    }
    const bool finite = fault == PointFault::none;
    for (std::int64_t j = 0; (bounds != nullptr || !finite) && j < from.dimensions; ++j) {
      if (bounds != nullptr && (beyond(i, j, bounds[2 * j], -1) || beyond(i, j, bounds[2 * j + 1], 1)))
        fault = greater(fault, PointFault::outside);
      if (!(from.read<double>(i, j) <= infinity<double>)) fault = PointFault::nan;
    }
    for (std::int64_t j = 0; fault != PointFault::none && j < from.dimensions; ++j) point[j] = 0;
    faults[i] = fault;
  }

  /// Whether a coordinate is past a bound. The float32 nearest to the bound, which clipping gives, is inside.
  OGIVE_DEVICE bool beyond(std::int64_t i, std::int64_t j, DoubleDouble bound, double sign) const {
    if (from.dtype == DType::float32 && from.read<float>(i, j) == static_cast<float>(bound.high))
      return false;
    return sign * (from.read<double>(i, j, bound.high) - bound.low) > 0;
  }
};

}  // namespace ogive::detail
