#pragma once

#include <vector>

#include "kde/arguments.hpp"
#include "numeric/exact.hpp"
#include "ogive/bandwidth.hpp"
#include "ogive/detail/export.hpp"

namespace ogive::detail {

/// Refuses (n, d) samples whose shape alone rules out a covariance.
void check_covariance_shape(const ArrayView& samples);

/// Sums over a part of some data, which merge with those of the other parts. They may be singular.
struct PartMoments {
  Exact total;  ///< of the weights
  Exact heaviest;
  Exact squares;
  Exact pairs;  ///< the sum of w_i w_j over i != j
  std::vector<Exact> mean;
  std::vector<Exact> residue;  ///< what rounding took from the mean
  std::vector<Exact> scatter;  ///< (d, d) weighted sums of products about the mean
};

OGIVE_INTERNAL_EXPORT PartMoments part_moments(const Queue& queue, const ArrayView& samples,
                                               const std::optional<ArrayView>& weights);

/// The sum of weights that the KDE accepts, which may be beyond float64.
OGIVE_INTERNAL_EXPORT Exact total_weight(const Queue& queue, const ArrayView& weights);

/// Samples with their weights and first two moments, which every rule starts from.
class WeightedSamples {
 public:
  /// Refuses samples whose covariance is singular.
  WeightedSamples(const Workspace& workspace, const ArrayView& given,
                  const std::optional<ArrayView>& weights);

  const ArrayView& points() const { return points_; }
  const RelativeWeights& weights() const { return weights_; }
  double effective_count() const { return effective_count_; }
  const std::vector<Exact>& mean() const { return mean_; }

  /// The covariance times the square of `multiple`.
  Bandwidth bandwidth(Exact multiple) const;

 private:
  ArrayView points_;  ///< (n, d), on the device
  RelativeWeights weights_;
  double effective_count_;
  std::vector<Exact> mean_;
  std::vector<Exact> factor_;
};

}  // namespace ogive::detail
