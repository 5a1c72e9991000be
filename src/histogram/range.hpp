#pragma once

#include "ogive/range.hpp"

namespace ogive::detail {

/// The sample of `dtype` that has this key, or nothing for NaN and NaT.
std::optional<Number> value_of_key(DType dtype, std::uint64_t key);

/// sample_range, which with `only_finite` leaves out NaN and the infinities.
std::optional<SampleRange> range_of(const Queue& queue, const ArrayView& samples, const RangeOptions& options,
                                    bool only_finite);

/// sample_range for an automatic range, where an infinite sample is an error too.
std::optional<SampleRange> finite_range(const Queue& queue, const ArrayView& samples,
                                        const RangeOptions& options);

}  // namespace ogive::detail
