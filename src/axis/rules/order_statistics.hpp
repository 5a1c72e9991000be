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

/// The selected samples from `lowest` to `highest`, both finite and included, as if they were sorted. It
/// refers to its arguments, and learns all it says from histograms, so every call blocks.
class OGIVE_INTERNAL_EXPORT Population {
 public:
  /// Whether it is enough to know that each wanted value lies between its two bounds.
  using Enough = std::function<bool(const std::vector<Exact>& lower, const std::vector<Exact>& upper)>;

  Population(const Queue& queue, const ArrayView& samples, const Selection& selection, Exact lowest,
             Exact highest);

  std::int64_t count() const;

  /// The sample at each rank, which is 0 for the least and below count(). All share the same few passes.
  /// If `enough` ends those early, the values are its lower bounds.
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
  std::uint64_t last_ = 0;   ///< of the greatest; below first_ if the dtype has none
};

}  // namespace ogive::detail
