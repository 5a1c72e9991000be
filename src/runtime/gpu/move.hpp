#pragma once

// Copies between a plain array and one of any layout on the device.

#include <cstdint>

#include "numeric/elements.hpp"
#include "ogive/gpu/work_group.hpp"

namespace ogive::gpu {

template <class Bits>
struct MoveElements {
  static constexpr std::uint32_t max_group_size = 256;

  detail::Elements elements;
  std::int64_t first;
  std::int64_t count;
  Bits* plain;
  bool to_plain;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    const bool direct = elements.aligned && !elements.swapped;
    for_each_index(group, count, [&](std::int64_t i) {
      std::byte* element = elements.at(first + i);
      if (to_plain) {
        plain[i] = direct ? *reinterpret_cast<Bits*>(element) : detail::load<Bits>(element, elements.swapped);
      } else if (direct) {
        *reinterpret_cast<Bits*>(element) = plain[i];
      } else {
        detail::store(element, plain[i], elements.swapped);
      }
    });
  }
};

}  // namespace ogive::gpu
