#pragma once

#include <cstdint>
#include <optional>
#include <variant>

#include "ogive/array_view.hpp"
#include "ogive/axis.hpp"
#include "ogive/detail/export.hpp"
#include "ogive/event.hpp"
#include "ogive/queue.hpp"
#include "ogive/selection.hpp"

namespace ogive {

/// A sample's exact value.
using Number = std::variant<double, std::int64_t, std::uint64_t>;

struct SampleRange {
  Number lowest;
  Number highest;
};

struct RangeOptions {
  Selection selection{};
  Events after{};
};

/// The least and greatest selected sample, or nothing if there are none. NaN is an error. Blocks.
OGIVE_EXPORT std::optional<SampleRange> sample_range(const Queue& queue, const ArrayView& samples,
                                                     const RangeOptions& options = {});

/// Even bins over the range of the samples, rounded outward to float64 so that every sample is counted.
/// As in NumPy, the range is [0, 1] if there are no samples, and is widened by 0.5 each way if they are all
/// equal. Blocks.
OGIVE_EXPORT Axis covering_axis(const Queue& queue, const ArrayView& samples, std::int64_t bins,
                                const RangeOptions& options = {});

}  // namespace ogive
