#pragma once

// Gives growing axes more bins, and finds the axis that holds the bins of two others.

#include <cstdint>
#include <vector>

#include "ogive/axis.hpp"
#include "ogive/range.hpp"

namespace ogive::detail {

/// How many bins an even or integer axis gains at each end.
struct Growth {
  std::int64_t below = 0;
  std::int64_t above = 0;
};

/// The least growth that takes in a finite range of samples. Refuses more than Axis::max_bins in all.
Growth growth_for(const Axis& axis, const SampleRange& range);
Axis grown(const Axis& axis, Growth growth);

/// `ours`, with any bins of `theirs` that it lacks. Unless both are categories or both grow, they must have
/// the same bins. An error says how they differ, and calls them axis `number`.
Axis united(const Axis& ours, const Axis& theirs, std::size_t number);

/// The bin of `wide` for each bin of `narrow`, all of which it has.
std::vector<std::uint32_t> bins_within(const Axis& narrow, const Axis& wide);

}  // namespace ogive::detail
