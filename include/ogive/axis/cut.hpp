#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

namespace ogive {

// What `select` keeps of one axis of a Histogram or a Profile. Bins are numbered as by Axis::index.

/// Keeps bins `start` to `stop` - 1, and merges each run of `rebin` of them. The rest go to the flow bins.
struct BinSlice {
  std::optional<std::int64_t> start{};
  std::optional<std::int64_t> stop{};
  std::int64_t rebin = 1;
};

/// Removes the axis, by summing bins `start` to `stop` - 1. An end that is not given takes in its flow bin,
/// and with neither NaN is summed too.
struct BinSum {
  std::optional<std::int64_t> start{};
  std::optional<std::int64_t> stop{};

  static BinSum only(std::int64_t bin) { return {bin, bin + 1}; }
};

/// Keeps these bins of a category, in this order, and drops the rest.
struct BinList {
  std::vector<std::int64_t> bins;
};

using Cut = std::variant<BinSlice, BinSum, BinList>;

}  // namespace ogive
