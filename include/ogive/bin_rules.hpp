#pragma once

#include <cstdint>
#include <optional>

#include "ogive/array_view.hpp"
#include "ogive/detail/export.hpp"
#include "ogive/event.hpp"
#include "ogive/queue.hpp"
#include "ogive/range.hpp"
#include "ogive/selection.hpp"

namespace ogive {

/// NumPy's rules for the number of even bins. `automatic` is its "auto".
enum class BinRule : std::uint8_t { automatic, fd, doane, scott, stone, rice, sturges, sqrt };

struct BinRuleOptions {
  /// The range that the bins will span, both ends included. NaN and samples outside the range are ignored.
  /// The default is the range of the samples, which must then be finite.
  std::optional<SampleRange> range{};
  Selection selection{};
  Events after{};
  /// What sample_range gave for these samples, if it has been called. That saves a pass.
  std::optional<SampleRange> extremes{};
};

struct BinChoice {
  std::int64_t bins;
  bool at_search_limit = false;  ///< Stone's rule chose the most bins that it tries
};

/// The number of even bins that `rule` gives. Bins of integers and times are at least 1 wide. A result above
/// Axis::max_bins is an error. Blocks.
OGIVE_EXPORT BinChoice choose_bins(const Queue& queue, const ArrayView& samples, BinRule rule,
                                   const BinRuleOptions& options = {});

}  // namespace ogive
