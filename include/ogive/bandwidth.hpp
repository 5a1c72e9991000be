#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ogive/detail/export.hpp"

namespace ogive {

/// Each gives a multiple of the samples' weighted covariance.
enum class BandwidthRule : std::uint8_t {
  scott,
  silverman,
  sheather_jones,  ///< the improved Sheather-Jones rule, for one dimension: it follows sharp peaks
  leave_one_out,   ///< that under which each sample is likeliest, given the others
};

/// The covariance of a KDE's kernel in the samples' units, or a rule that chooses one. Matrices are d x d in
/// C order.
class OGIVE_EXPORT Bandwidth {
 public:
  Bandwidth(BandwidthRule rule = BandwidthRule::scott) : rule_(rule) {}
  /// The same standard deviation along every axis.
  Bandwidth(double deviation);
  static Bandwidth per_axis(std::vector<double> deviations);
  /// Symmetric and positive definite.
  static Bandwidth from_covariance(const std::vector<double>& covariance);
  /// The lower triangular L of covariance = L L^T, which has no squares to overflow.
  static Bandwidth from_factor(std::vector<double> factor);

  std::optional<BandwidthRule> rule() const { return rule_; }
  /// Whether the axes are uncorrelated.
  bool diagonal() const { return factor_.empty(); }

  // For samples of `d` dimensions. Each refuses a rule, and a bandwidth for other dimensions.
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
