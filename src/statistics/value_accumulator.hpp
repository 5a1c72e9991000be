#pragma once

// The accumulator for statistics of a value in each cell: counts, extremes, and exact sums of products of
// weights and values. Samples can be added and accumulators merged in any order, and the results are always
// the same.

#include <array>
#include <optional>
#include <span>

#include "histogram/accumulator/exact_sums.hpp"
#include "histogram/call.hpp"
#include "ogive/statistics.hpp"

namespace ogive::detail {

/// What an accumulator keeps beside the counts.
struct Reductions {
  int power = 0;  ///< the highest power of the values that is summed: 0 for no sums, 1 or 2
  bool squared_weights = false;
  bool extremes = false;

  /// Adds what a statistic needs, and refuses one that values of `dtype` do not have.
  OGIVE_INTERNAL_EXPORT void include(Statistic statistic, DType dtype, double ddof);

  friend bool operator==(const Reductions&, const Reductions&) = default;
};

/// A copy of this class shares its memory. `add` writes to that, and `write` propagates carries in it.
class OGIVE_INTERNAL_EXPORT ValueAccumulator {
 public:
  /// The sums of w, w^2, w v and w v^2. The first two are kept only once there are weights.
  enum SumOf : std::uint8_t { weights, squared_weights, values, squares };

  /// The whole state on the host, in a form that depends only on the samples.
  struct Saved {
    ArrayView counts;
    bool weighted;
    std::array<std::optional<Digits>, 4> sums;  ///< with limbs that are higher by product_limb_bias
    std::optional<ArrayView> extremes;          ///< int64, as ExtremesJob has them
  };

  /// `dtype` is that of the values. It may differ between additions, unless extremes are kept.
  ValueAccumulator(const Queue& queue, const Shape& shape, Reductions reductions, DType dtype);

  static ValueAccumulator of_saved(const Queue& queue, Reductions reductions, DType dtype,
                                   const Saved& saved);
  /// From rounded float64 numbers for each cell: its sum of weights, its mean, and its sum of weighted
  /// squared deviations. Without `squared_weights` the samples had no weights, and `counts` repeats the first
  /// of those.
  static ValueAccumulator of_means(const Queue& queue, const ArrayView& counts, const ArrayView& weights,
                                   const std::optional<ArrayView>& squared_weights, const ArrayView& means,
                                   const ArrayView& deviations);

  const Shape& shape() const { return counts_.shape(); }
  const Reductions& reductions() const { return reductions_; }
  DType dtype() const { return dtype_; }
  bool weighted() const { return weighted_; }
  OrderedQueue& steps() { return steps_; }
  bool is_accessible(const Queue& queue) const { return OrderedQueue{queue}.can_access(counts_); }

  /// Adds samples whose arguments have passed check_values, and give this shape. Unless it `is_disposable` or
  /// keeps extremes, a failure leaves the memory as it was, and there are no interrupts. May wait for the
  /// device.
  Event add(std::span<const PlannedCoordinate> coordinates, const ArrayView& numbers,
            const HistogramOptions& options, bool skip_nan, bool is_disposable);

  /// The total in new memory. `other` has the same shape and reductions, and memory that this queue can
  /// access.
  ValueAccumulator plus(ValueAccumulator other) const;
  /// New cells, to which `map` sends these. There must be no extremes.
  ValueAccumulator regrouped(const Shape& shape, const CellMap& map);
  ValueAccumulator copy_for(const Queue& queue);

  /// Writes a statistic other than the median. Blocks for an integer sum, and throws if one overflows.
  Event write(Statistic statistic, double ddof, const ArrayView& results);
  /// Writes the sums of the weights, or of their squares, as float64.
  Event write_weights(bool squared, const ArrayView& results);

  /// Blocks.
  Saved saved();

 private:
  bool keeps(SumOf which) const;
  /// The sums, which are made now if they are still zero.
  ExactSums& sums(SumOf which);
  /// Makes every sample so far one of weight 1.
  void start_weights();
  void add_sums(HistogramJob& job, const FlatArray& numbers, const std::optional<FlatArray>& factors,
                const Events& after);
  Event evaluate(Statistic statistic, double ddof, SumOf summed, const ArrayView& results);

  OrderedQueue steps_;
  Reductions reductions_;
  DType dtype_;
  bool weighted_ = false;
  ArrayView counts_;
  std::array<std::optional<ExactSums>, 4> sums_;
  std::optional<ArrayView> extremes_;
};

}  // namespace ogive::detail
