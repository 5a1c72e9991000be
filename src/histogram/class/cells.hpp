#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "histogram/class/cell_arrays.hpp"

namespace ogive::detail {

/// The arrays of a Histogram. A copy of this struct shares them.
struct Cells {
  static constexpr std::int64_t unbounded = INT64_MAX;

  OrderedQueue steps;  ///< runs every access to the arrays, so a change of queue keeps their order
  ArrayView values;
  std::optional<ArrayView> squares{};  ///< sums of squared weights, absent until there are weights
  /// An upper bound on the sum of all counts, which rules out overflow without reading the device.
  std::int64_t bound = 0;

  static Cells empty(const Queue& queue, const Shape& shape) {
    OrderedQueue steps{queue};
    const ArrayView values = steps.duplicate(steps.zeros(DType::int64, shape));
    return {steps, values};
  }

  const ArrayView& variances() const { return squares ? *squares : values; }
  /// The dtype of sums of weights, or nothing for counts.
  std::optional<DType> weights() const { return squares ? std::optional(values.dtype()) : std::nullopt; }
  bool may_overflow() const { return bound == unbounded && values.dtype() != DType::float64; }

  /// The same totals in new memory for `queue`.
  Cells copy_for(const Queue& queue) {
    if (bound == 0) return empty(queue, values.shape());
    OrderedQueue there{queue};
    const bool near = there.reaches(values);
    if (near) there.last = steps.last;
    const auto carry = [&](const ArrayView& array) {
      return there.duplicate(near ? array : steps.download(array));
    };
    const ArrayView new_values = carry(values);
    const auto new_squares = squares ? std::optional(carry(*squares)) : std::nullopt;
    if (near) steps.last = there.last;
    return {there, new_values, new_squares, bound};
  }

  /// Cells to which sums of dtype `added` can be added, or without `added`, up to `count` samples. The draft
  /// shares at most `values` with this object. So if the caller adds to `values` last, in one operation that
  /// writes nothing when it fails, then a failure at any point leaves this object unchanged.
  Cells draft(std::optional<DType> added, std::int64_t count) const {
    Cells next = *this;
    next.bound = added ? unbounded : bound + std::min(count, unbounded - bound);
    const std::optional<DType> dtype = common_dtype(weights(), added);
    if (!dtype) return next;
    const auto convert = [&](const ArrayView& array, DType to) {
      // Zero has the same bits in every dtype.
      return next.steps.convert(bound == 0 ? array.retyped(to) : array, to);
    };
    next.squares = convert(variances(), DType::float64);
    if (*dtype != values.dtype()) next.values = convert(values, *dtype);
    return next;
  }

  /// Throws if the last operation overflowed. Blocks if overflow is possible.
  void check_overflow() const {
    if (may_overflow()) steps.last.wait();
  }

 private:
  static std::optional<DType> common_dtype(std::optional<DType> a, std::optional<DType> b) {
    if (!a || !b || a == b) return a ? a : b;
    return a == DType::float64 || b == DType::float64 ? DType::float64 : DType::int64;
  }
};

}  // namespace ogive::detail
