#pragma once

// The stages that make one pass over the samples or queries (workspace.hpp says what a stage is). Each is
// limited by memory bandwidth, or by one logarithm for each point.

#include <cfloat>
#include <cstdint>
#include <variant>

#include "kde/double_double.hpp"
#include "kde/profiles.hpp"
#include "kde/whitened_points.hpp"
#include "numeric/points.hpp"

namespace ogive::detail {

struct Clear {
  void* memory;
  std::size_t bytes;
};

struct Fill {
  double* values;
  std::int64_t count;
  double value;

  OGIVE_PORTABLE std::int64_t tasks() const { return count; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t i) const {
    values[i] = value;
  }
};

/// Divides weights by `largest`. Positive weights stay positive. Negative and NaN weights become -infinity.
struct ScaleWeights {
  Points weights;
  double largest;
  double* scaled;

  OGIVE_PORTABLE std::int64_t tasks() const { return weights.count; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t i) const {
    const auto weight = weights.read<double>(i, 0);
    // Not -1 for a bad weight: Intel's OpenCL CPU compiler turns a choice between 0 and -1 into 0 or 1.
    const double positive = greater(weight / largest, largest == 1 ? weight : DBL_MIN);
    scaled[i] = weight > 0 ? positive : weight == 0 ? 0 : -infinity<double>;
  }
};

/// Computes y = M (x - centre), for a lower triangular M. With correlated axes the terms of a row cancel, so
/// the dot products are taken in double-double arithmetic.
struct Whitening {
  Points from;
  const DoubleDouble* centre;
  const DoubleDouble* matrix;  ///< in `halved` form: the triangle packed row by row, or only the diagonal
  bool diagonal;
  double* to;

  OGIVE_PORTABLE static DoubleDouble centred(double value, DoubleDouble centre) {
    const DoubleDouble difference = DoubleDouble::sum(value, -centre.high);
    return DoubleDouble::halved(difference.high, difference.low - centre.low);
  }

  /// A centred coordinate in `halved` form. A 64-bit integer is centred before it is rounded to float64.
  OGIVE_PORTABLE DoubleDouble read(std::int64_t point, std::int64_t j) const {
    if (is_float()) return centred(from.read<double>(point, j), centre[j]);
    return DoubleDouble::halved(from.read<double>(point, j, centre[j].high), -centre[j].low);
  }

  OGIVE_PORTABLE bool is_float() const {
    return from.dtype >= DType::float16 && from.dtype <= DType::float64;
  }
  OGIVE_PORTABLE std::int64_t first_column(std::int64_t row) const { return diagonal ? row : 0; }
  OGIVE_PORTABLE DoubleDouble entry(std::int64_t row, std::int64_t j) const {
    return matrix[diagonal ? row : row * (row + 1) / 2 + j];
  }

  OGIVE_PORTABLE std::int64_t tasks() const { return from.count * from.dimensions; }

  template <class Math>
  OGIVE_DEVICE void run(std::int64_t task) const {
    const std::int64_t row = task % from.dimensions;
    DoubleDouble sum{0, 0};
    for (std::int64_t j = first_column(row); j <= row; ++j)
      sum = sum.plus_product(read(task / from.dimensions, j), entry(row, j));
    to[task] = sum.high + sum.low;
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

/// Rounds points to float32, and writes each point's r^2 from the origin.
struct RoundToFloat32 {
  WhitenedPoints from;
  float* points;
  float* squares;

  OGIVE_PORTABLE std::int64_t tasks() const { return from.count; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t i) const {
    double square = 0;
    for (std::int64_t j = 0; j < from.dimensions; ++j) {
      points[i * from.dimensions + j] = static_cast<float>(from.point(i)[j]);
      square += from.point(i)[j] * from.point(i)[j];
    }
    squares[i] = static_cast<float>(square * from.scale * from.scale);
  }
};

struct FillIndices {
  std::int64_t* indices;
  std::int64_t count;

  OGIVE_PORTABLE std::int64_t tasks() const { return count; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t i) const {
    indices[i] = i;
  }
};

/// Lists the points of kde_grid's grid, in C order.
struct GridPoints {
  static constexpr int max_dimensions = 3;

  const double* coordinates[max_dimensions];
  std::int64_t lengths[max_dimensions];
  int dimensions;
  std::int64_t count;
  double* points;

  OGIVE_PORTABLE std::int64_t tasks() const { return count; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t i) const {
    auto rest = static_cast<std::uint32_t>(i);
    for (int j = dimensions - 1; j >= 0; rest /= static_cast<std::uint32_t>(lengths[j--]))
      points[i * dimensions + j] = coordinates[j][rest % static_cast<std::uint32_t>(lengths[j])];
  }
};

struct AddLogSums {
  Points added;
  double* log_sums;

  OGIVE_PORTABLE std::int64_t tasks() const { return added.count; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t i) const {
    log_sums[i] = log_add<Math>(log_sums[i], added.read<double>(i, 0));
  }
};

/// Adds the grids' sum to each query whose total then reaches `least`. Marks other queries `not_taken`.
struct TakeGridSums {
  WhitenedPoints samples;
  WhitenedPoints queries;
  const double* sums;
  const double* left_over;  ///< as in GridSums
  bool leave_one_out;
  double least;
  double* log_sums;
  std::uint8_t* taken;
  std::uint8_t* not_taken;

  OGIVE_PORTABLE std::int64_t tasks() const { return queries.count; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t i) const {
    double sum = sums[i];
    if (leave_one_out && (left_over == nullptr || left_over[i] == 0))
      sum -= samples.weight(i) * Math::exp(-samples.square(i, queries.point(i)) / 2);
    sum = greater(sum, 0.0);
    const bool enough = sum >= least || sum + Math::exp(log_sums[i]) >= least;
    if (enough) log_sums[i] = log_add<Math>(log_sums[i], Math::log(sum));
    taken[i] = enough ? 1 : 0;
    not_taken[i] = enough ? 0 : 1;
  }
};

/// Normalises the log sums, and writes densities or log densities.
struct FinishDensities {
  const double* log_sums;
  const PointFault* faults;
  WhitenedPoints samples;
  std::int64_t count;
  double weight_below_one;  ///< this and the next are as in RelativeWeights
  double weight_at_one;
  double log_norm;
  bool leave_one_out;
  bool log;
  bool as_float32;
  void* densities;

  OGIVE_PORTABLE std::int64_t tasks() const { return count; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t i) const {
    // The largest weight may be nearly the whole total, so subtract before adding to avoid cancellation.
    const double total = weight_below_one + (weight_at_one - (leave_one_out ? samples.weight(i) : 0));
    double value = log_norm + (log_sums[i] - Math::log(total));
    if (faults[i] != PointFault::none)
      value = faults[i] == PointFault::nan ? infinity<double> * 0 : -infinity<double>;
    if (!log) value = Math::exp(value);
    if (as_float32) {
      static_cast<float*>(densities)[i] = static_cast<float>(value);
    } else {
      static_cast<double*>(densities)[i] = value;
    }
  }
};

struct PointStage {
  std::variant<Clear, Fill, ScaleWeights, Whitening, CheckPoints, RoundToFloat32, FillIndices, GridPoints,
               AddLogSums, TakeGridSums, FinishDensities>
      step;
};

}  // namespace ogive::detail
