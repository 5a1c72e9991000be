#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "numeric/exact.hpp"
#include "ogive/axis.hpp"
#include "ogive/detail/export.hpp"
#include "ogive/queue.hpp"
#include "ogive/selection.hpp"

namespace ogive::detail {

/// Ranks and order statistics of the selected samples from `lowest` to `highest`, both finite and included.
/// The samples are never sorted: each method makes histograms of them, and blocks. The object holds
/// references to its arguments.
class OGIVE_INTERNAL_EXPORT OrderStatistics {
 public:
  /// Given bounds on each wanted value, returns true to stop narrowing them.
  using Enough = std::function<bool(const std::vector<Exact>& lower, const std::vector<Exact>& upper)>;

  OrderStatistics(const Queue& queue, const ArrayView& samples, const Selection& selection, Exact lowest,
                  Exact highest);

  std::int64_t count() const;

  /// The sample at each rank, from 0 for the least to count() - 1. All ranks share the same few passes.
  /// If `enough` stops the search early, the result is the lower bounds.
  std::vector<Exact> values_at(const std::vector<std::int64_t>& ranks, const Enough& enough = {}) const;

  /// How many samples are below each value, in one pass. There must be samples.
  std::vector<std::int64_t> ranks_of(const std::vector<Exact>& values) const;

  /// The sum of ((x - centre) * scale)^exponent over the samples, of which there must be some.
  double power_sum(int exponent, double centre, double scale) const;

 private:
  using Keys = std::vector<std::uint64_t>;

  Axis axis_at(const Keys& cuts) const;
  std::vector<std::int64_t> count_below(const Keys& cuts) const;

  const Queue& queue_;
  const ArrayView& samples_;
  const Selection& selection_;
  std::uint64_t first_ = 1;  ///< the key of the least value in range
  std::uint64_t last_ = 0;   ///< the key of the greatest, or below first_ if no value is in range
};

}  // namespace ogive::detail
