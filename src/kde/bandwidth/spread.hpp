#pragma once

// The weighted mean and covariance of samples, from which every bandwidth rule starts. They are kept as
// Exact, which holds any 64-bit integer and the square of any float64. Only the bandwidth is rounded.

#include <vector>

#include "kde/arguments.hpp"
#include "numeric/exact.hpp"
#include "ogive/bandwidth.hpp"
#include "ogive/detail/export.hpp"

namespace ogive::detail {

/// The compensated whitening (whitening/whitening.hpp) has digits to spare for this many terms.
inline constexpr std::int64_t max_covariance_dimensions = 1024;

/// Whether `value` rounds to a float64 within the KDE's relative error bound of 1e-12. It does not if it
/// overflows, or if it is so far below the normal range that digits are lost.
inline bool fits_float64(Exact value) {
  return abs(static_cast<double>(value) - value) <= 1e-12 * abs(value);
}

/// Refuses (n, d) samples whose shape alone rules out a covariance.
void check_covariance_shape(const ArrayView& samples);

/// The weighted first and second moments of some samples, in a form that merges. They may be singular.
struct Moments {
  Exact total_weight;
  Exact largest_weight;
  Exact squared_weights;  ///< the sum of w_i^2
  Exact weight_of_pairs;  ///< the sum of w_i w_j over i != j: the total squared less the above could cancel
  Exact epsilon;          ///< the machine epsilon of the samples' type, or 0 for integers
  /// The mean is origin + offset. Two terms keep the digits of samples that lie far from zero.
  std::vector<Exact> origin;
  std::vector<Exact> offset;
  std::vector<Exact> scatter;  ///< the weighted sums of products about the mean, as a packed lower triangle
};

OGIVE_INTERNAL_EXPORT Moments sample_moments(const Queue& queue, const ArrayView& samples,
                                             const std::optional<ArrayView>& weights);

/// The moments of two sets of samples together, by the pairwise update of Chan, Golub and LeVeque.
OGIVE_INTERNAL_EXPORT Moments merge_moments(Moments a, Moments b);

/// The sum of the weights, which may exceed the range of float64. Refuses weights that a KDE refuses.
OGIVE_INTERNAL_EXPORT Exact total_weight(const Queue& queue, const ArrayView& weights);

/// The unbiased weighted covariance of some samples, as its Cholesky factor.
struct OGIVE_INTERNAL_EXPORT SampleCovariance {
  /// Refuses a covariance that is singular to within the rounding of the samples.
  explicit SampleCovariance(const Moments& moments);

  /// The bandwidth whose Cholesky factor is `multiple` times this one. Refuses one that float64 cannot hold.
  Bandwidth bandwidth(Exact multiple) const;

  std::int64_t dimensions;
  double effective_count;     ///< Kish's effective sample size
  std::vector<Exact> factor;  ///< (d, d), lower triangular
};

/// Samples on the queue's device, with their weights and covariance.
struct WeightedSamples {
  WeightedSamples(const Workspace& workspace, const ArrayView& samples,
                  const std::optional<ArrayView>& given_weights);

  ArrayView points;  ///< (n, d)
  RelativeWeights weights;
  Moments moments;  ///< for the relative weights. The origin is the rounded mean.
  SampleCovariance covariance;
};

}  // namespace ogive::detail
