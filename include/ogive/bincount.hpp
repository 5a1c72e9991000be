#pragma once

#include <cstdint>
#include <vector>

#include "ogive/detail/export.hpp"
#include "ogive/histogram.hpp"
#include "ogive/range.hpp"

namespace ogive {

/// One more than the largest selected value of `x`, or 0 if there is none. Throws for a negative value or a
/// length above Axis::max_bins. Waits for the result.
OGIVE_EXPORT std::int64_t bincount_length(const Queue& queue, const ArrayView& x,
                                          const RangeOptions& options = {});

/// A histogram of integers with a bin for each of 0, 1, ..., `length` - 1.
OGIVE_EXPORT Event bincount(const Queue& queue, const ArrayView& x, std::int64_t length,
                            const ArrayView& totals, const HistogramOptions& options = {});

/// Counts how often each value occurs, on every core of the CPU.
OGIVE_EXPORT std::vector<std::int64_t> bincount(const ArrayView& x);

OGIVE_EXPORT std::vector<DType> bincount_dtypes();

}  // namespace ogive
