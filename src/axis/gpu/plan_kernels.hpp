#pragma once

// Plans for edges that lie on the device and may still be being computed, so that the host never reads them.
// The result is a Locator that is guided by key, with a guide of fixed size.
//
// Edges that another stream rewrites meanwhile can pass the check and still leave thresholds that are out of
// order. Any thresholds give a guide whose slots are in range, so that only miscounts.

#include <cstdint>

#include "axis/locator.hpp"
#include "core/data_error.hpp"
#include "numeric/thresholds.hpp"
#include "ogive/gpu/work_group.hpp"

namespace ogive::gpu {

/// Checks the edges, and makes each the floor of the slot after it.
template <class Key>
struct FindThresholds {
  static constexpr std::uint32_t max_group_size = 256;

  detail::Elements edges;
  detail::Format edge_format;
  detail::Format sample_format;
  bool closed;
  Key* thresholds;
  std::uint32_t* reach;  ///< zero at the start; then the last slot that the samples' type reaches
  std::uint32_t* errors;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    const auto edge = [&](std::int64_t i) { return edge_format.read(edges.at(i), edges.swapped); };
    const auto floor = [&](std::int64_t i) {
      return detail::threshold(sample_format, edge(i), closed && i + 1 == edges.size);
    };
    for_each_index(group, edges.size, [&](std::int64_t i) {
      if (edge(i).nan || (i > 0 && edge(i) < edge(i - 1))) Group::raise(errors, detail::bad_edges);
      if (i == 0) thresholds[0] = 0;
      const detail::Threshold mine = floor(i);
      thresholds[i + 1] = static_cast<Key>(mine.key);
      if (mine.exists && (i + 1 == edges.size || !floor(i + 1).exists))
        Group::raise(reach, static_cast<std::uint32_t>(i + 1));
    });
  }
};

/// Completes the locator and fills its guide. After an error it puts every sample in slot 0, which is no bin.
template <class Value>
struct FitGuide {
  static constexpr std::uint32_t max_group_size = 256;

  detail::Locator<Value> start;
  int cell_bits;
  std::uint32_t edge_count;
  const std::uint32_t* reach;
  const std::uint32_t* errors;
  std::uint32_t* guide;
  detail::Locator<Value>* fitted;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    // If the edges changed, several items may have or-ed their slots into `reach`.
    const std::uint32_t last = *errors != 0 ? 0 : detail::lesser(*reach, edge_count);
    detail::Locator<Value> locator = start;
    locator.span_keys(locator.thresholds[detail::lesser(1U, last)], locator.thresholds[last], 64,
                      detail::guided_position_bits);
    locator.set_fraction_bits(
        detail::greater(0, detail::bit_width(locator.position_at(locator.key_high)) - cell_bits));
    locator.doubt_band = 1;
    for_each_index(group, std::int64_t{1} << cell_bits, [&](std::int64_t index) {
      const auto cell = static_cast<std::uint32_t>(index);
      std::uint32_t slot = 0;
      for (std::uint32_t step = 1U << 28U; step > 0; step /= 2) {
        if (slot + step <= last &&
            locator.position_at(locator.thresholds[slot + step]) >> locator.fraction_bits <= cell)
          slot += step;
      }
      guide[cell] = locator.guide_entry(cell, slot);
      if (cell == 0) *fitted = locator;
    });
  }
};

/// Zeroes the counts, unless an error has been raised.
struct ClearUnlessFailed {
  static constexpr std::uint32_t max_group_size = 256;

  std::uint64_t* counts;
  std::int64_t bins;
  const std::uint32_t* errors;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    if (*errors == 0) for_each_index(group, bins, [&](std::int64_t i) { counts[i] = 0; });
  }
};

}  // namespace ogive::gpu
