#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ogive/detail/export.hpp"

namespace ogive {

/// A way to choose a bandwidth from the samples. Every rule gives a multiple of their weighted covariance.
enum class BandwidthRule : std::uint8_t {
  scott,
  silverman,
  sheather_jones,  ///< the improved Sheather-Jones rule, for one dimension: it resolves sharp peaks
  leave_one_out,   ///< maximises the likelihood of each sample under the estimate from the others
};

/// The covariance of a KDE's kernel in the samples' units, or a rule that chooses one. Matrices are d x d in
/// C order.
class OGIVE_EXPORT Bandwidth {
 public:
  Bandwidth(BandwidthRule rule = BandwidthRule::scott) : rule_(rule) {}
  /// The same standard deviation along every axis.
  Bandwidth(double deviation);
  static Bandwidth per_axis(std::vector<double> deviations);
  /// The matrix must be symmetric and positive definite.
  static Bandwidth from_covariance(const std::vector<double>& covariance);
  /// From the lower Cholesky factor L of the covariance L L^T. L fits float64 where variances overflow.
  static Bandwidth from_factor(std::vector<double> factor);

  std::optional<BandwidthRule> rule() const { return rule_; }
  /// Whether the axes are uncorrelated.
  bool diagonal() const { return factor_.empty(); }

  // The standard deviations, Cholesky factor and covariance for samples of `d` dimensions. Each throws if
  // the bandwidth is a rule, or is for another number of dimensions.
  std::vector<double> deviations(std::int64_t d) const;
  std::vector<double> factor(std::int64_t d) const;
  std::vector<double> covariance(std::int64_t d) const;

 private:
  std::optional<BandwidthRule> rule_;
  bool any_dimensions_ = false;
  std::vector<double> deviations_;
  std::vector<double> factor_;
};

}  // namespace ogive
