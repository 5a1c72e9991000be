#pragma once

// The totals of a histogram's cells, unrounded, on a device. Samples can be added and accumulators merged in
// any order, and a total is always the true sum, rounded once when it is read.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "histogram/accumulator/exact_sums.hpp"
#include "histogram/call.hpp"
#include "ogive/detail/export.hpp"

namespace ogive::detail {

/// What is summed over the samples of each cell. A sample with no weight has weight 1.
enum class Reduction : std::uint8_t {
  sum,             ///< the weights, or their real parts
  imaginary_sum,   ///< their imaginary parts
  sum_of_squares,  ///< the squares of real weights, each computed in float64
};

/// Adding samples costs time for those samples, and not for each cell, except when the sums need more limbs.
/// An operation that fails leaves every total as it was. A copy of this class shares its memory, which only
/// `add` writes to.
class OGIVE_INTERNAL_EXPORT Accumulator {
 public:
  Accumulator(const Queue& queue, Shape shape, std::vector<Reduction> reductions);

  /// Starts from int64 counts of at most `bound` in all, or from a number or digits for each reduction.
  static Accumulator of_counts(const Queue& queue, const ArrayView& counts, double bound,
                               std::vector<Reduction> reductions);
  static Accumulator of_numbers(const Queue& queue, std::span<const ArrayView> numbers,
                                std::vector<Reduction> reductions);
  static Accumulator of_digits(const Queue& queue, Shape shape, std::span<const Digits> digits,
                               std::vector<Reduction> reductions);

  const Shape& shape() const { return shape_; }
  const std::vector<Reduction>& reductions() const { return reductions_; }
  /// Runs every access to the memory, so that a change of its queue keeps their order.
  OrderedQueue& steps() { return steps_; }
  /// Whether a queue can work on the memory where it is.
  bool is_accessible(const Queue& queue) const;

  /// The memory that one reduction's sums take.
  std::int64_t bytes(std::size_t reduction) const {
    return sums_.empty() ? 0 : sums_.at(reduction).memory().size() * size_of(DType::int64);
  }

  /// An upper bound on the sum of the weights' absolute values. It is infinite if that is not known.
  double weight_bound() const { return weight_bound_; }

  /// Finds each sample's cell once, and adds to every reduction. `options` must give this accumulator's
  /// shape. On a GPU, a call with weights waits until it knows which limbs they need. With a `power`, the one
  /// reduction `sum` gets that power of each weight, and the weights must be samples that have been checked.
  Event add(std::span<const PlannedCoordinate> coordinates, const HistogramOptions& options,
            const std::optional<Power>& power = {});
  /// `other` has the same shape and reductions, and memory that this accumulator's queue can access.
  void merge(Accumulator other);
  /// Changes the sign of every weight so far.
  void negate();
  /// Writes the totals of one reduction. Blocks if they are integer sums, and throws if one overflows.
  Event round(std::size_t reduction, const ArrayView& totals);

  /// The counts themselves, if they are every reduction's totals.
  std::optional<ArrayView> plain_counts();
  /// Blocks.
  Digits digits(std::size_t reduction);

  /// An accumulator of another shape, to which `map` sends these cells.
  Accumulator regrouped(Shape shape, const CellMap& map);
  /// The same totals in new memory for `queue`.
  Accumulator copy_for(const Queue& queue);

 private:
  Event add_weighted(HistogramJob job, const FlatOrder& order, const ArrayView& weights, const Events& after);
  Event add_powers(HistogramJob job, const WeightSource& source, const Events& after);
  /// Moves the counts into the sums.
  void fold_counts();

  OrderedQueue steps_;
  Shape shape_;
  std::vector<Reduction> reductions_;
  /// Samples with no weight, since the last fold_counts. They are kept apart because counting is faster.
  std::optional<ArrayView> counts_;
  std::vector<ExactSums> sums_;  ///< one for each reduction, or none yet
  double count_bound_ = 0;       ///< on the sum of `counts_`
  double weight_bound_ = 0;
};

}  // namespace ogive::detail
