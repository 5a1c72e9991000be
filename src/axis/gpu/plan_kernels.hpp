#pragma once

// Bin plans in device memory. A plan made on the host is uploaded. Edges that may still be being computed on
// the device are planned there by two kernels, as a Locator guided by key, so that the host never reads them.
//
// Edges that another stream rewrites during the call can pass the check and still give unordered thresholds.
// The guide table's slots are in range for any thresholds, so the only harm is wrong counts.

#include <cstdint>

#include "axis/locator.hpp"
#include "core/data_error.hpp"
#include "numeric/thresholds.hpp"
#include "ogive/gpu/work_group.hpp"

namespace ogive::gpu {

/// Checks the edges, and converts edge i to the threshold of slot i + 1.
template <class Key>
struct FindThresholds {
  static constexpr std::uint32_t max_group_size = 256;

  detail::Elements edges;
  detail::Format edge_format;
  detail::Format sample_format;
  bool closed;
  Key* thresholds;
  std::uint32_t* last_slot;  ///< starts at zero; receives the last slot that the samples' type can reach
  std::uint32_t* errors;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    const auto edge = [&](std::int64_t i) { return edge_format.read(edges.at(i), edges.swapped); };
    const auto threshold_of = [&](std::int64_t i) {
      return detail::threshold(sample_format, edge(i), closed && i + 1 == edges.size);
    };
    for_each_index(group, edges.size, [&](std::int64_t i) {
      if (edge(i).nan || (i > 0 && edge(i) < edge(i - 1))) Group::raise(errors, detail::bad_edges);
      if (i == 0) thresholds[0] = 0;
      const detail::Threshold mine = threshold_of(i);
      thresholds[i + 1] = static_cast<Key>(mine.key);
      if (mine.exists && (i + 1 == edges.size || !threshold_of(i + 1).exists))
        Group::raise(last_slot, static_cast<std::uint32_t>(i + 1));
    });
  }
};

/// Completes the locator and fills its guide table. After an error, every sample gets slot 0: no bin.
template <class Value>
struct FitGuide {
  static constexpr std::uint32_t max_group_size = 256;

  detail::Locator<Value> start;
  int guide_bits;
  std::uint32_t edge_count;
  const std::uint32_t* last_slot;
  const std::uint32_t* errors;
  std::uint32_t* guide;
  detail::Locator<Value>* fitted;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    // If the edges changed meanwhile, several work-items may have or-ed their slots into `last_slot`.
    const std::uint32_t last = *errors != 0 ? 0 : detail::lesser(*last_slot, edge_count);
    detail::Locator<Value> locator = start;
    locator.span_keys(locator.thresholds[detail::lesser(1U, last)], locator.thresholds[last], 64,
                      detail::guided_position_bits);
    locator.set_fraction_bits(
        detail::greater(0, detail::bit_width(locator.position_at(locator.key_high)) - guide_bits));
    locator.uncertain_band = 1;
    for_each_index(group, std::int64_t{1} << guide_bits, [&](std::int64_t index) {
      const auto entry = static_cast<std::uint32_t>(index);
      std::uint32_t slot = 0;
      for (std::uint32_t step = 1U << 28U; step > 0; step /= 2) {
        if (slot + step <= last &&
            locator.position_at(locator.thresholds[slot + step]) >> locator.fraction_bits <= entry)
          slot += step;
      }
      guide[entry] = locator.correction(entry, slot);
      if (entry == 0) *fitted = locator;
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
