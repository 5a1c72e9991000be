#pragma once

// The stages of a gradient and of a cumulative distribution. Both sum every pair of query and sample in
// float64. The samples are cut into chunks whose size does not depend on the threads, and a later stage adds
// the chunks in order. These portable kernels are complete; cpu/ has SIMD versions.

#include <cstdint>

#include "kde/bandwidth/stages.hpp"
#include "kde/profiles.hpp"
#include "kde/whitened_points.hpp"
#include "kde/whitening/whitening.hpp"

namespace ogive::detail {

struct PairSums {
  WhitenedPoints samples;
  WhitenedPoints queries;
  Kernel kernel;
  Chunks chunks{};
  double* sums = nullptr;  ///< for each chunk and dimension, a row with a sum for each query

  OGIVE_PORTABLE std::int64_t tasks() const { return chunks.count() * queries.count; }
  OGIVE_PORTABLE double& sum_at(std::int64_t chunk, std::int64_t query, std::int64_t j) const {
    return sums[(chunk * samples.dimensions + j) * queries.count + query];
  }
};

/// Sums the gradients of the samples' terms, each over its query's whole sum so that nothing underflows. That
/// gives the gradient of the log sum, over the square of WhitenedPoints::scale.
struct SumGradients {
  static constexpr int batch = 8;

  PairSums pairs;
  const double* log_sums;

  /// A sample's term is its factor * slope_over_r(r^2, its log2_weight - log2 of the sum) * (sample - query).
  OGIVE_PORTABLE double factor(std::int64_t i) const {
    return pairs.samples.stretch(i) * (pairs.samples.log_weights != nullptr ? 1 : pairs.samples.weight(i));
  }
  OGIVE_PORTABLE double log2_weight(std::int64_t i) const {
    return pairs.samples.log_weights != nullptr ? pairs.samples.log_weights[i] / ln2<double> : 0;
  }

  OGIVE_PORTABLE std::int64_t tasks() const { return pairs.tasks(); }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t task) const {
    const WhitenedPoints& samples = pairs.samples;
    const std::int64_t chunk = task / pairs.queries.count;
    const std::int64_t index = task % pairs.queries.count;
    const double* query = pairs.queries.point(index);
    const double log2_sum = log_sums[index] / ln2<double>;
    const std::int64_t end = pairs.chunks.end(chunk);
    for (std::int64_t j = 0; j < samples.dimensions; ++j) pairs.sum_at(chunk, index, j) = 0;
    for (std::int64_t first = pairs.chunks.begin(chunk); first < end; first += batch) {
      double slopes[batch];
      OGIVE_UNROLL
      for (int k = 0; k < batch; ++k) {
        const std::int64_t i = first + k;
        slopes[k] = i < end ? factor(i) * slope_over_r(ScalarOps<Math, double>{}, pairs.kernel,
                                                       samples.square(i, query), log2_weight(i) - log2_sum)
                            : 0;
      }
      for (std::int64_t j = 0; j < samples.dimensions; ++j) {
        double sum = 0;
        OGIVE_UNROLL
        for (int k = 0; k < batch; ++k)
          sum = Math::fma(slopes[k], samples.point(lesser(first + k, end - 1))[j] - query[j], sum);
        pairs.sum_at(chunk, index, j) += sum;
      }
    }
  }
};

/// In one dimension, sums weight * the share of each sample's kernel that is below the query, or above it if
/// `sign` is -1.
struct SumShares {
  PairSums pairs;
  double sign;

  OGIVE_PORTABLE std::int64_t tasks() const { return pairs.tasks(); }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t task) const {
    const WhitenedPoints& samples = pairs.samples;
    const std::int64_t chunk = task / pairs.queries.count;
    const std::int64_t index = task % pairs.queries.count;
    DoubleDouble sum{0, 0};
    for (std::int64_t i = pairs.chunks.begin(chunk); i < pairs.chunks.end(chunk); ++i) {
      double r = (pairs.queries.points[index] - samples.points[i]) * (sign * samples.scale);
      if (samples.stretches != nullptr) r *= Math::sqrt(samples.stretches[i]);
      sum = plus(sum, samples.weight(i) * mass_below(ScalarOps<Math, double>{}, pairs.kernel, r));
    }
    pairs.sum_at(chunk, index, 0) = sum.high + sum.low;
  }
};

/// Adds the chunks of PairSums to totals that have a row for each query.
struct AddChunks {
  PairSums pairs;
  double* totals;

  OGIVE_PORTABLE std::int64_t tasks() const { return pairs.queries.count * pairs.samples.dimensions; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t task) const {
    const std::int64_t query = task % pairs.queries.count;
    const std::int64_t j = task / pairs.queries.count;
    double sum = 0;
    for (std::int64_t chunk = 0; chunk < pairs.chunks.count(); ++chunk) sum += pairs.sum_at(chunk, query, j);
    totals[query * pairs.samples.dimensions + j] += sum;
  }
};

/// The chain rule: adds gradients by whitened coordinates to those by the queries' own.
struct AddUnwhitened {
  Whitening whitening;  ///< whose `to` has the first gradients
  double factor;
  double* totals;

  OGIVE_PORTABLE std::int64_t tasks() const { return whitening.tasks(); }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t task) const {
    const std::int64_t d = whitening.from.dimensions;
    const std::int64_t j = task % d;
    double sum = whitening.to[task] * whitening.matrix[whitening.diagonal ? j : j * d + j];
    for (std::int64_t i = j + 1; !whitening.diagonal && i < d; ++i)
      sum += whitening.to[task - j + i] * whitening.matrix[i * d + j];
    totals[task] += sum * factor * whitening.axes[j].scale;
  }
};

/// Turns gradients of the log density into those of the density, unless `log`. Where the density is zero,
/// they are 0, and those of its logarithm are NaN.
struct FinishGradients {
  const double* log_densities;
  std::int64_t count;
  std::int64_t dimensions;
  bool log;
  double* gradients;

  OGIVE_PORTABLE std::int64_t tasks() const { return count * dimensions; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t task) const {
    const double log_density = log_densities[task / dimensions];
    const bool positive = log_density > -infinity<double>;
    if (log) {
      gradients[task] = positive ? gradients[task] : infinity<double> * 0;
    } else {
      gradients[task] = (positive ? gradients[task] : 0) * Math::exp(log_density);
    }
  }
};

/// Turns the sums of SumShares into the share of the whole mass from `low` to each query.
struct FinishShares {
  Points queries;
  const PointFault* faults;
  DoubleDouble low;  ///< the ends of the axis
  DoubleDouble high;
  bool periodic;
  double centre;
  double sum_at_low;
  double total_weight;
  double* shares;

  OGIVE_PORTABLE std::int64_t tasks() const { return queries.count; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t i) const {
    const double past_low = queries.read<double>(i, 0, low.high) - low.low;
    const double past_high = queries.read<double>(i, 0, high.high) - high.low;
    double share = clamp((shares[i] - sum_at_low) / total_weight, 0.0, 1.0);
    if (faults[i] == PointFault::too_far) share = queries.read<double>(i, 0, centre) > 0 ? 1 : 0;
    if (periodic ? past_low == 0 : past_low <= 0) share = 0;
    if (periodic ? past_high == 0 : past_high >= 0) share = 1;
    const bool is_nan = faults[i] == PointFault::nan || (periodic && faults[i] == PointFault::too_far);
    shares[i] = is_nan ? infinity<double> * 0 : share;
  }
};

}  // namespace ogive::detail
