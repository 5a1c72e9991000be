#pragma once

// The interface that lets each GPU kernel be written once for CUDA, HIP and SYCL. A work-group is CUDA's
// thread block, a work-item is its thread, and a compute unit is its multiprocessor.
//
// A kernel is a trivially copyable struct with
//   static constexpr std::uint32_t max_group_size;
//   static constexpr int groups_per_unit;  (optional: work-groups per compute unit, for launch bounds)
//   template <class Group> OGIVE_DEVICE void operator()(const Group& group) const;
// and a Group (cuda_group.hpp, sycl_group.hpp) offers
//   item(), size()               this work-item's index, and the work-group's size: a power of two, or
//                                the kernel's max_group_size
//   index(), count()             this work-group's index, and the number of work-groups
//   barrier()                    synchronises the work-group, and orders its shared and global memory
//   reconverge()                 brings a warp back into step after a branch. It affects only the speed, but
//                                every work-item must call it.
//   shared()                     the work-group's shared memory, aligned to 16 bytes
//   add_shared(p, n)             32-bit atomic add; returns the old value
//   cas_shared(p, expected, v)   32-bit atomic compare-and-swap; returns the old value
//   add_global(p, n)             adds to a 64-bit total, which may be read only after the kernel has finished
//   fetch_add_global(p, n)       32-bit atomic add in global memory; returns the old value
//   or_global(p, bits)           32-bit atomic "or" in global memory
//   max_shared, max_global(p, v) atomic maximum of 32 or 64 bits. On SYCL, 64 needs the aspect atomic64.
//   fma, exp, log, sqrt, floor   on float and double; erfc on double; fast_exp2 on float, to a few ulp
// The interface exchanges no data within a warp (sub-group), so no kernel depends on the warp size.

#include <cstddef>
#include <cstdint>

#include "ogive/detail/portable.hpp"

namespace ogive::gpu {

/// A kernel's groups_per_unit, or `Otherwise` if it has none.
template <class Kernel, int Otherwise, class = void>
inline constexpr int groups_per_unit = Otherwise;
template <class Kernel, int Otherwise>
inline constexpr int groups_per_unit<Kernel, Otherwise, std::void_t<decltype(Kernel::groups_per_unit)>> =
    Kernel::groups_per_unit;

struct Grid {
  std::uint32_t groups;
  std::uint32_t group_size;
  std::uint32_t shared_bytes = 0;
};

/// The most work-groups in a grid: enough to fill any GPU, yet a work-item's global index fits an int.
inline constexpr std::int64_t max_groups = std::int64_t{1} << 20;

/// A grid for a grid-stride loop over `items` indices, with one work-group for each `per_group` of them.
inline Grid grid_for(std::int64_t items, std::int64_t per_group, std::uint32_t group_size) {
  const std::int64_t groups = detail::clamp<std::int64_t>(detail::ceil_div(items, per_group), 1, max_groups);
  return {static_cast<std::uint32_t>(groups), group_size};
}

/// N values, aligned so that they are loaded and stored with vector instructions of up to 16 bytes.
template <class T, int N>
struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Pack {
  T values[N];
};

template <int N, class T>
OGIVE_DEVICE Pack<T, N> pack_at(const T* aligned) {
  return *reinterpret_cast<const Pack<T, N>*>(aligned);
}

/// Splits four 32-bit words into values. Loading words stops compilers from loading narrow types one by one.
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

/// A grid-stride loop: calls `visit(i)` once for each i in [0, count), over the whole grid.
template <class Group, class Visit>
OGIVE_DEVICE void for_each_index(const Group& group, std::int64_t count, Visit visit) {
  const std::int64_t stride = std::int64_t{group.count()} * group.size();
  for (std::int64_t i = std::int64_t{group.index()} * group.size() + group.item(); i < count; i += stride)
    visit(i);
}

/// A tree reduction across the work-group, in a fixed order. Work-items whose indices are equal modulo
/// `columns` (a power of two) share a result. Overwrites the first group.size() Ts of shared memory.
template <class Group, class T, class Merge>
OGIVE_DEVICE T reduce(const Group& group, T value, Merge merge, std::uint32_t columns = 1) {
  T* values = shared_array<T>(group);
  const std::uint32_t item = group.item();
  group.barrier();
  values[item] = value;
  group.barrier();
  for (std::uint32_t half = group.size() / 2; half >= columns; half /= 2) {
    if (item < half) values[item] = merge(values[item], values[item + half]);
    group.barrier();
  }
  return values[item & (columns - 1)];
}

struct Plus {
  template <class T>
  OGIVE_DEVICE T operator()(const T& a, const T& b) const {
    return a + b;
  }
};

}  // namespace ogive::gpu
