#pragma once

#include <cstdint>

#include "ogive/gpu/work_group.hpp"

namespace ogive::gpu {

/// The widest load.
using Words = Pack<std::uint32_t, 4>;

/// A contiguous array of at most 2^31 samples, which a grid reads in no particular order with 16-byte loads.
template <class T>
struct SampleStream {
  using Sample = T;
  /// How many loads a work-item issues before it uses the first, to hide memory latency.
  static constexpr std::uint32_t depth = 4;

  const T* data;
  std::uint32_t size;

  /// Calls `visit` with Packs of samples. `readers` work-groups share the array; this one is number `reader`.
  template <class Group, class Visit>
  OGIVE_DEVICE void for_each(const Group& group, std::uint32_t reader, std::uint32_t readers,
                             Visit visit) const {
    constexpr std::uint32_t per_pack = 16 / sizeof(T);
    const auto to_boundary =
        static_cast<std::uint32_t>((0 - reinterpret_cast<std::uintptr_t>(data)) % 16 / sizeof(T));
    const std::uint32_t head = detail::lesser(to_boundary, size);
    const std::uint32_t packs = (size - head) / per_pack;
    const auto* body = reinterpret_cast<const Words*>(data + head);

    // Work-groups interleave, so that their loads are coalesced. With one work-item per group (a CPU device),
    // interleaving would make every core read every cache line, so each takes a contiguous range instead.
    const bool alone = group.size() == 1;
    const std::uint32_t share = detail::ceil_div(packs, readers);
    const std::uint32_t stride = alone ? 1 : readers * group.size();
    std::uint32_t i = alone ? reader * share : reader * group.size() + group.item();
    const std::uint32_t end = alone ? detail::lesser(packs, i + share) : packs;
    for (; i + (depth - 1) * stride < end; i += depth * stride) {
      Words loaded[depth];
      OGIVE_UNROLL
      for (std::uint32_t k = 0; k < depth; ++k) loaded[k] = body[i + k * stride];
      OGIVE_UNROLL
      for (const Words& words : loaded) visit(unpack<T>(words));
    }
    OGIVE_NO_UNROLL
    for (; i < end; i += stride) {
      const Words words = body[i];
      visit(unpack<T>(words));
    }
    const std::uint32_t leftover = reader == 0 ? size - packs * per_pack : 0;
    OGIVE_NO_UNROLL
    for (std::uint32_t k = group.item(); k < leftover; k += group.size()) {
      visit(Pack<T, 1>{{data[k < head ? k : k + packs * per_pack]}});
    }
  }
};

/// Consecutive samples: enough that the compiler for a SYCL CPU device vectorises a loop over them.
template <class T>
struct Run {
  static constexpr std::uint32_t length = 64;
  T values[length];
};

/// A SampleStream for work-groups of one work-item. Each visits a contiguous range of the array, in Runs.
template <class T>
struct SampleRuns {
  using Sample = T;

  const T* data;
  std::uint32_t size;

  template <class Group, class Visit>
  OGIVE_DEVICE void for_each(const Group& /*group*/, std::uint32_t reader, std::uint32_t readers,
                             Visit visit) const {
    const std::uint32_t share = detail::ceil_div(size, readers);
    std::uint32_t i = detail::lesser(size, reader * share);
    const std::uint32_t end = detail::lesser(size, i + share);
    for (; i + Run<T>::length <= end; i += Run<T>::length) visit(*reinterpret_cast<const Run<T>*>(data + i));
    for (; i < end; ++i) visit(Pack<T, 1>{{data[i]}});
  }
};

}  // namespace ogive::gpu
