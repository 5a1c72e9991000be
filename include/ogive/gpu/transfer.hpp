#pragma once

#include <cstdint>

#include "ogive/gpu/work_group.hpp"

namespace ogive::gpu {

/// Acts as an iterator that has the same value at every index.
template <class T>
struct Constant {
  T value;

  OGIVE_PORTABLE T operator[](std::int64_t /*index*/) const { return value; }
};

/// A converting copy: out[i] = T(in[first + i]). Writes nothing if `guard` points to a negative value.
template <class T, class In, class Out>
struct Transfer {
  static constexpr std::uint32_t max_group_size = 256;

  In in;
  Out out;
  std::int64_t first;
  std::int64_t count;
  const std::int64_t* guard;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    if (guard != nullptr && *guard < 0) return;
    In from = in;
    Out to = out;
    for_each_index(group, count, [&](std::int64_t i) { to[i] = static_cast<T>(from[first + i]); });
  }
};

}  // namespace ogive::gpu
