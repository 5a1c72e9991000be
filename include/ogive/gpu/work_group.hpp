#pragma once

// The interface that every GPU kernel is written against, once, for CUDA, HIP and SYCL.
//
// A kernel is a trivially copyable struct with
//   static constexpr std::uint32_t max_group_size;
//   static constexpr int groups_per_unit;  (optional: how many its registers should leave room for)
//   template <class Group> OGIVE_DEVICE void operator()(const Group& group) const;
// and a Group (cuda_group.hpp, sycl_group.hpp) offers
//   item(), size()            this work-item's number, and how many its group has: a power of two
//   index(), count()          this group's number, and how many there are
//   barrier()                 waits for the group, and orders its shared and global memory
//   shared()                   the group's shared memory, aligned to 16 bytes
//   add_shared(p, n)           atomic on 32 bits; returns the old value
//   claim_shared(p, empty, v)  atomic: stores v if *p is `empty`; returns the old value
//   add_global(p, n)          adds to a 64-bit total, which is right once the kernel has ended
//   raise(p, bits)            atomic "or" on 32 bits of global memory
//   fma, exp, log, sqrt, floor  on float and double; erfc on double; fast_exp2 on float, to a few ulp
// There is no sub-group in it, so no kernel can depend on the width of one.

#include <cstddef>
#include <cstdint>

#include "ogive/detail/portable.hpp"

namespace ogive::gpu {

struct Grid {
  std::uint32_t groups;
  std::uint32_t group_size;
  std::uint32_t shared_bytes = 0;
};

/// So many groups that any GPU is full, and so few that a work-item's global number fits an int.
inline constexpr std::int64_t max_groups = std::int64_t{1} << 20;

/// A grid with about one group for each `per_group` items, for a kernel that loops over the rest.
inline Grid grid_for(std::int64_t items, std::int64_t per_group, std::uint32_t group_size) {
  const std::int64_t groups = detail::clamp<std::int64_t>(detail::ceil_div(items, per_group), 1, max_groups);
  return {static_cast<std::uint32_t>(groups), group_size};
}

/// Values that one instruction loads or stores, 16 bytes at a time.
template <class T, int N>
struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Pack {
  T values[N];
};

template <int N, class T>
OGIVE_DEVICE Pack<T, N> pack_at(const T* aligned) {
  return *reinterpret_cast<const Pack<T, N>*>(aligned);
}

/// The values in 16 aligned bytes, loaded as words: compilers would load narrow types one by one.
template <class T>
OGIVE_DEVICE Pack<T, 16 / sizeof(T)> unpack(const Pack<std::uint32_t, 4>& words) {
  Pack<T, 16 / sizeof(T)> pack;
  OGIVE_UNROLL
  for (unsigned i = 0; i < 16 / sizeof(T); ++i) {
    if constexpr (sizeof(T) == 8) {
      pack.values[i] =
          detail::bit_cast<T>(words.values[2 * i] | std::uint64_t{words.values[2 * i + 1]} << 32U);
    } else {
      const std::uint32_t word = words.values[i * sizeof(T) / 4];
      pack.values[i] = detail::bit_cast<T>(static_cast<detail::BitsOf<T>>(word >> (i * sizeof(T) % 4 * 8)));
    }
  }
  return pack;
}

template <class T, int N>
OGIVE_DEVICE Pack<std::uint32_t, 4> repack(const Pack<T, N>& pack) {
  Pack<std::uint32_t, 4> words{};
  OGIVE_UNROLL
  for (unsigned i = 0; i < N; ++i) {
    const auto bits = detail::bit_cast<detail::BitsOf<T>>(pack.values[i]);
    words.values[i * sizeof(T) / 4] |= static_cast<std::uint32_t>(bits) << (i * sizeof(T) % 4 * 8);
    if constexpr (sizeof(T) == 8) words.values[2 * i + 1] = static_cast<std::uint32_t>(bits >> 32U);
  }
  return words;
}

template <class T, class Group>
OGIVE_DEVICE T* shared_array(const Group& group, std::uint32_t byte_offset = 0) {
  return reinterpret_cast<T*>(group.shared() + byte_offset);
}

/// Calls `visit(i)` for each i in [0, count), spread over the whole grid.
template <class Group, class Visit>
OGIVE_DEVICE void for_each_index(const Group& group, std::int64_t count, Visit visit) {
  const std::int64_t stride = std::int64_t{group.count()} * group.size();
  for (std::int64_t i = std::int64_t{group.index()} * group.size() + group.item(); i < count; i += stride)
    visit(i);
}

/// Merges the values of the items whose numbers are equal modulo `lanes`, in a fixed order, and gives each
/// of them the result. Uses one T of shared memory for each item, from the start of it.
template <class Group, class T, class Merge>
OGIVE_DEVICE T reduce(const Group& group, T value, Merge merge, std::uint32_t lanes = 1) {
  T* values = shared_array<T>(group);
  const std::uint32_t item = group.item();
  group.barrier();
  values[item] = value;
  group.barrier();
  for (std::uint32_t half = group.size() / 2; half >= lanes; half /= 2) {
    if (item < half) values[item] = merge(values[item], values[item + half]);
    group.barrier();
  }
  return values[item & (lanes - 1)];
}

struct Plus {
  template <class T>
  OGIVE_DEVICE T operator()(const T& a, const T& b) const {
    return a + b;
  }
};

}  // namespace ogive::gpu
