#pragma once

#include <cstdint>
#include <vector>

#include "axis/rules/rule_samples.hpp"
#include "numeric/exact.hpp"

namespace ogive::detail {

/// Ranks and order statistics of the samples from `lowest` to `highest`, both finite and included. It turns
/// questions about real numbers into ones about the samples' own dtype.
class OrderStatistics {
 public:
  /// `covers_all` says that no sample is outside.
  OrderStatistics(const RuleSamples& samples, Exact lowest, Exact highest, bool covers_all);

  std::int64_t count() const;

  /// The samples on either side of each quantile. There must be some.
  std::vector<Exact> beside(const std::vector<double>& q) const;

  /// How many samples are below each value, in one pass. There must be samples.
  std::vector<std::int64_t> ranks_of(const std::vector<Exact>& values) const;

  /// The sum of ((x - centre) * scale)^exponent over the samples, of which there must be some.
  double power_sum(int exponent, double centre, double scale) const;

 private:
  using Keys = std::vector<std::uint64_t>;

  ArrayView edges_at(const Keys& cuts) const;
  std::vector<std::int64_t> count_below(const Keys& cuts) const;

  const RuleSamples& samples_;
  bool covers_all_;
  std::uint64_t first_ = 1;  ///< the key of the least value in range
  std::uint64_t last_ = 0;   ///< the key of the greatest, or below first_ if no value is in range
};

}  // namespace ogive::detail
