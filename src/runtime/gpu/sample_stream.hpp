#pragma once

#include <cstdint>

#include "ogive/gpu/work_group.hpp"

namespace ogive::gpu {

/// A plain array of at most 2^31 samples, read in any order with 16-byte loads.
template <class T>
struct SampleStream {
  using Sample = T;
  /// Loads that each item issues before it uses the first, to cover the latency of memory.
  static constexpr std::uint32_t depth = 4;

  const T* data;
  std::uint32_t size;

  /// Calls `visit` with a Pack of samples, until group number `part` of `parts` has seen its share.
  template <class Group, class Visit>
  OGIVE_DEVICE void for_each(const Group& group, std::uint32_t part, std::uint32_t parts, Visit visit) const {
    using Words = Pack<std::uint32_t, 4>;
    constexpr std::uint32_t per_pack = 16 / sizeof(T);
    const auto to_boundary =
        static_cast<std::uint32_t>((0 - reinterpret_cast<std::uintptr_t>(data)) % 16 / sizeof(T));
    const std::uint32_t head = detail::lesser(to_boundary, size);
    const std::uint32_t packs = (size - head) / per_pack;
    const auto* body = reinterpret_cast<const Words*>(data + head);

    // Groups take turns, so that together they read one stretch of memory. An item on its own, as on a CPU
    // device, would share each cache line that way, and so takes a stretch of its own.
    const bool alone = group.size() == 1;
    const std::uint32_t share = detail::ceil_div(packs, parts);
    const std::uint32_t stride = alone ? 1 : parts * group.size();
    std::uint32_t i = alone ? part * share : part * group.size() + group.item();
    const std::uint32_t end = alone ? detail::lesser(packs, i + share) : packs;
    for (; i + (depth - 1) * stride < end; i += depth * stride) {
      Words loaded[depth];
      OGIVE_UNROLL
      for (std::uint32_t k = 0; k < depth; ++k) loaded[k] = body[i + k * stride];
      OGIVE_UNROLL
      for (const Words& words : loaded) visit(unpack<T>(words));
    }
    OGIVE_ROLLED
    for (; i < end; i += stride) {
      const Words words = body[i];
      visit(unpack<T>(words));
    }
    const std::uint32_t rest = part == 0 ? size - packs * per_pack : 0;
    OGIVE_ROLLED
    for (std::uint32_t k = group.item(); k < rest; k += group.size()) {
      visit(Pack<T, 1>{{data[k < head ? k : k + packs * per_pack]}});
    }
  }
};

/// So many samples in a row that a compiler for a CPU gives a loop over them to the SIMD lanes.
template <class T>
struct Run {
  static constexpr std::uint32_t length = 64;
  T values[length];
};

/// The same array for groups of one item, each of which visits a stretch of it in Runs.
template <class T>
struct SampleRuns {
  using Sample = T;

  const T* data;
  std::uint32_t size;

  template <class Group, class Visit>
  OGIVE_DEVICE void for_each(const Group& /*group*/, std::uint32_t part, std::uint32_t parts,
                             Visit visit) const {
    const std::uint32_t share = detail::ceil_div(size, parts);
    std::uint32_t i = detail::lesser(size, part * share);
    const std::uint32_t end = detail::lesser(size, i + share);
    for (; i + Run<T>::length <= end; i += Run<T>::length) visit(*reinterpret_cast<const Run<T>*>(data + i));
    for (; i < end; ++i) visit(Pack<T, 1>{{data[i]}});
  }
};

}  // namespace ogive::gpu
