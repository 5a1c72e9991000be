#pragma once

#include <vector>

#include "exact.hpp"
#include "kde/arguments.hpp"
#include "ogive/bandwidth.hpp"

namespace ogive::detail {

/// Refuses (n, d) samples whose shape alone rules out a covariance.
void check_covariance_shape(const ArrayView& samples);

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
