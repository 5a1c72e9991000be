#pragma once

// The minimum and maximum key of the selected samples. Each work-group reduces its share, and the host
// combines the results. Limited by memory bandwidth.

#include <cstdint>

#include "numeric/keys.hpp"
#include "ogive/gpu/work_group.hpp"
#include "runtime/gpu/sample_stream.hpp"

namespace ogive::gpu {

template <class Key>
struct FindRange {
  static constexpr std::uint32_t max_group_size = 256;

  SampleStream<Key> samples;
  const std::uint32_t* left_out;  ///< null, or non-zero for each sample to skip
  detail::KeyCode<Key> code;
  detail::KeyRange* ranges;  ///< one for each work-group
  bool resume;               ///< whether `ranges` already holds the results of earlier launches

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    auto lowest = static_cast<Key>(~Key{0});
    Key highest = 0;
    const auto include = [&](Key bits) {
      lowest = detail::lesser(lowest, code.key(bits));
      highest = detail::greater(highest, code.key(bits));
    };
    if (left_out != nullptr) {
      for_each_index(group, samples.size, [&](std::int64_t i) {
        if (left_out[i] == 0) include(samples.data[i]);
      });
    } else {
      samples.for_each(group, group.index(), group.count(), [&](const auto& pack) {
        OGIVE_UNROLL
        for (const Key bits : pack.values) include(bits);
      });
    }
    const detail::KeyRange range = reduce(group, detail::KeyRange{lowest, highest}, Plus{});
    if (group.item() == 0) ranges[group.index()] = resume ? ranges[group.index()] + range : range;
  }
};

}  // namespace ogive::gpu
