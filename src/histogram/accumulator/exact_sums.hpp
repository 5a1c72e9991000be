#pragma once

// One unrounded sum for each cell of a histogram, in a device's memory. Only the limbs that the weights so
// far need are stored: four to seven for ordinary weights, and 67 for weights that span all of float64. A row
// of flags for infinities and NaN follows. The CPU keeps a cell's limbs together, so that adding a weight
// touches one or two cache lines. A GPU keeps each limb's cells together, so that only the busy limbs fill
// its cache.

#include <cstdint>
#include <optional>

#include "histogram/accumulator/ordered_queue.hpp"
#include "histogram/limb_array.hpp"

namespace ogive::detail {

/// Exact sums in a form for saving, which depends only on their values.
struct Digits {
  /// The digit in row k counts units of 2^(32 (first_limb + k) - 1074).
  int first_limb;
  /// int32, of shape (rows + 1, cells), on the host. The last row has the Special flags.
  ArrayView rows;
};

/// A CellLookup that owns its table, which is on the host.
struct CellMap {
  CellLookup lookup{};
  std::optional<ArrayView> offsets{};
};

/// A copy of this class shares its memory.
class ExactSums {
 public:
  /// Zeros, with room for terms within `room`. They count as added.
  ExactSums(OrderedQueue& steps, std::int64_t cells, TermBounds room);

  /// From one int64, uint64 or float64 number for each cell, contiguous on the device.
  static ExactSums of_numbers(OrderedQueue& steps, const ArrayView& numbers);
  static ExactSums of_digits(OrderedQueue& steps, const Digits& digits);

  const ArrayView& memory() const { return memory_; }
  const LimbArray& limbs() const { return limbs_; }
  const TermBounds& bounds() const { return bounds_; }

  /// Prepares for the caller to add terms within `more` to limbs(), in at most `additions` to any limb. The
  /// sums keep their values. Returns whether they moved.
  bool make_room(OrderedQueue& steps, const TermBounds& more, std::int64_t additions);

  // These leave this object as it is.

  ExactSums plus(OrderedQueue& steps, const ExactSums& other) const;
  ExactSums negated(OrderedQueue& steps) const;
  /// New sums for `cells` cells, to which `map` sends these.
  ExactSums regrouped(OrderedQueue& steps, std::int64_t cells, const CellMap& map = {}) const;
  /// The same memory, taken as sums that are 2^(32 limbs) times as large.
  ExactSums shifted(int limbs) const;
  /// Writes each sum, rounded once. Blocks for integer totals, and throws if one overflows.
  Event round(OrderedQueue& steps, const ArrayView& totals) const;
  /// Blocks.
  Digits digits(OrderedQueue& steps) const;

 private:
  void add(OrderedQueue& steps, const ExactSums& other, const CellMap& map = {}, bool subtracts = false);

  TermBounds bounds_;
  ArrayView memory_;
  LimbArray limbs_;
  std::int64_t uncarried_ = 0;  ///< the most terms that a limb has had since its last carry
};

/// A new array of int64 zeros on the device.
ArrayView zero_counts(OrderedQueue& steps, const Shape& shape);

/// Adds int64 counts to others, where `map` says. Both are contiguous on the device, and no total may
/// overflow.
void add_counts(OrderedQueue& steps, const ArrayView& from, const ArrayView& to, const CellMap& map = {});

}  // namespace ogive::detail
