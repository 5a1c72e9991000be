#pragma once

// The stages that make one pass over the samples or queries (workspace.hpp says what a stage is). Each is
// limited by memory bandwidth, or by one logarithm for each point.

#include <cfloat>
#include <cstdint>
#include <variant>

#include "kde/profiles.hpp"
#include "kde/subset_stages.hpp"
#include "kde/whitened_points.hpp"
#include "kde/whitening/whitening.hpp"
#include "numeric/points.hpp"

namespace ogive::detail {

/// The factors of an adaptive estimate are at most this, and at least 1 over it.
inline constexpr double max_factor = 1e6;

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

/// Sets each sample's 1 / factor^2, if there are factors, and the logarithm of its kernel's height: its
/// relative weight over factor^d. Unlike the relative weight itself, that cannot underflow.
struct FindLogHeights {
  Points weights;  ///< each has no points if there are none
  Points factors;
  double largest_weight;
  double dimensions;
  std::int64_t count;
  double* log_heights;
  double* stretches;

  OGIVE_PORTABLE std::int64_t tasks() const { return count; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t i) const {
    const double weight = weights.count > 0 ? clamp(weights.read<double>(i, 0), 0.0, largest_weight) : 1;
    const double ratio = weight / largest_weight;
    log_heights[i] = ratio >= DBL_MIN ? Math::log(ratio) : Math::log(weight) - Math::log(largest_weight);
    if (factors.count == 0) return;
    // A sample of no weight must not widen the reach of the images.
    const double factor = clamp(factors.read<double>(i, 0), 1 / max_factor, weight > 0 ? +max_factor : 1);
    log_heights[i] -= dimensions * Math::log(factor);
    stretches[i] = 1 / (factor * factor);
  }
};

/// Divides the heights by the largest, and writes them as numbers too. Positive ones stay positive.
struct ScaleHeights {
  double* log_heights;
  std::int64_t count;
  double log_largest;
  double* heights;

  OGIVE_PORTABLE std::int64_t tasks() const { return count; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t i) const {
    log_heights[i] -= log_largest;
    heights[i] = log_heights[i] > -infinity<double> ? greater(Math::exp(log_heights[i]), DBL_MIN) : 0;
  }
};

/// Abramson's rule: each factor is the inverse square root of a pilot density, over their geometric mean.
struct AdaptFactors {
  Points log_densities;
  double mean_log_density;
  double greatest;
  double* factors;

  OGIVE_PORTABLE std::int64_t tasks() const { return log_densities.count; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t i) const {
    const double factor = Math::exp((mean_log_density - log_densities.read<double>(i, 0)) / 2);
    factors[i] = clamp(factor, 1 / max_factor, greatest);
  }
};

/// Rounds points to float32 after subtracting a centre, and writes each point's r^2 from that centre.
struct RoundToFloat32 {
  /// Further coordinates would overflow. No sum that they enter is accepted by AddRoundedSums.
  static constexpr double farthest = 1e30;

  WhitenedPoints from;
  const double* centre;  ///< null for zero
  float* points;
  float* squares;  ///< may be null

  OGIVE_PORTABLE std::int64_t tasks() const { return from.count; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t i) const {
    double square = 0;
    for (std::int64_t j = 0; j < from.dimensions; ++j) {
      const double x = clamp(from.point(i)[j] - (centre != nullptr ? centre[j] : 0), -farthest, +farthest);
      points[i * from.dimensions + j] = static_cast<float>(x);
      square += x * x;
    }
    if (squares != nullptr) squares[i] = static_cast<float>(square * from.scale * from.scale);
  }
};

/// Adds sums over points that were rounded to float32, where that rounding is within the error bound, and
/// marks the other queries. A distance is off by about 2^-23 times the query's r from the centre, and the
/// bound grows with the distance to the nearest sample.
struct AddRoundedSums {
  const float* added;
  const float* squares;  ///< from RoundToFloat32
  std::int64_t count;
  Kernel kernel;
  double safe_radius;
  double* log_sums;
  std::uint8_t* rejected;

  OGIVE_PORTABLE std::int64_t tasks() const { return count; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t i) const {
    const double fall = is_compact(kernel) || !is_finite(added[i]) ? 0 : greater<double>(-added[i], 0);
    const double growth = kernel == Kernel::gaussian ? greater(1.0, Math::sqrt(fall) / 2) : 1 + fall / 2;
    const bool accepted = Math::sqrt(double{squares[i]}) <= safe_radius * growth;
    if (accepted) log_sums[i] = log_add<Math>(log_sums[i], added[i]);
    rejected[i] = accepted ? 0 : 1;
  }
};

/// Marks the sums that are positive but below a limit, and clears them so that they can be summed again.
struct ClearLowSums {
  double* log_sums;
  std::int64_t count;
  double log_limit;
  std::uint8_t* marks;

  OGIVE_PORTABLE std::int64_t tasks() const { return count; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t i) const {
    marks[i] = log_sums[i] < log_limit && log_sums[i] > -infinity<double> ? 1 : 0;
    if (marks[i] != 0) log_sums[i] = -infinity<double>;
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
      sum -= samples.weight(i) *
             height(ScalarOps<Math, double>{}, Kernel::gaussian, samples.square(i, queries.point(i)));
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
  std::int64_t count;
  const double* weights;  ///< this and the next two are as in RelativeWeights
  double weight_below_one;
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
    const double own = !leave_one_out ? 0 : weights != nullptr ? weights[i] : 1;
    const double total = weight_below_one + (weight_at_one - own);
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
  std::variant<Clear, Fill, ScaleWeights, FindLogHeights, ScaleHeights, AdaptFactors, Whitening, CheckPoints,
               RoundToFloat32, AddRoundedSums, ClearLowSums, FillIndices, GridPoints, AddLogSums,
               TakeGridSums, FinishDensities, ListPoints, GatherPoints, FindExcluded, AddToListed>
      step;
};

}  // namespace ogive::detail
