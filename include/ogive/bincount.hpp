#pragma once

#include <cstdint>
#include <vector>

#include "ogive/detail/export.hpp"
#include "ogive/histogram.hpp"
#include "ogive/range.hpp"

namespace ogive {

/// One more than the greatest selected value of `x`, or 0 if there is none. A negative value is an error, and
/// so is a length above Axis::max_bins. Blocks.
OGIVE_EXPORT std::int64_t bincount_length(const Queue& queue, const ArrayView& x,
                                          const RangeOptions& options = {});

/// A histogram of integers with a bin for each of 0, 1, ..., `length` - 1.
OGIVE_EXPORT Event bincount(const Queue& queue, const ArrayView& x, std::int64_t length,
                            const ArrayView& totals, const HistogramOptions& options = {});

/// How often each value occurs, on every core of the CPU.
OGIVE_EXPORT std::vector<std::int64_t> bincount(const ArrayView& x);

OGIVE_EXPORT std::vector<DType> bincount_dtypes();

}  // namespace ogive
