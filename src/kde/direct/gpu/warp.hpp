#pragma once

// NVIDIA's instructions for a warp of 32 lanes, as PTX, which both nvcc and a SYCL compiler take. Every lane
// must call those that exchange data. Only the tensor cores' kernels use them.

#include <cstdint>

#include "ogive/gpu/work_group.hpp"

// Defined while kernels are compiled for compute capability 8.0 or later.
#if defined(OGIVE_PTX) && (__CUDA_ARCH__ >= 800 || __SYCL_CUDA_ARCH__ >= 800)
#define OGIVE_TENSOR_CORES
#endif

namespace ogive::gpu {

inline constexpr std::uint32_t warp_size = 32;

/// One lane's share of 16 points in 16 dimensions, as the instruction mma.m16n8k16 takes it. Lane 4g + t has
/// four dimensions, from 4t on, of points g and g + 8.
using Fragment = Pack<std::uint32_t, 4>;

#ifdef OGIVE_TENSOR_CORES

/// The 32-bit value of the lane whose number differs from this one's in the bits of `flipped`.
template <class T>
OGIVE_DEVICE T from_partner(T value, std::uint32_t flipped) {
  auto word = detail::bit_cast<std::uint32_t>(value);
  asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, 0xffffffff;" : "+r"(word) : "r"(flipped));
  return detail::bit_cast<T>(word);
}

OGIVE_DEVICE double from_partner(double value, std::uint32_t flipped) {
  const auto [words] = detail::bit_cast<Pack<std::uint32_t, 2>>(value);
  return detail::bit_cast<double>(
      Pack<std::uint32_t, 2>{{from_partner(words[0], flipped), from_partner(words[1], flipped)}});
}

OGIVE_DEVICE int from_lane(int value, std::uint32_t lane) {
  asm volatile("shfl.sync.idx.b32 %0, %0, %1, 31, 0xffffffff;" : "+r"(value) : "r"(lane));
  return value;
}

template <class T>
OGIVE_DEVICE T sum_over_warp(T value) {
  OGIVE_UNROLL
  for (std::uint32_t flipped = 1; flipped < warp_size; flipped *= 2) value += from_partner(value, flipped);
  return value;
}

/// A bit for each lane in which `condition` holds.
OGIVE_DEVICE std::uint32_t lanes_where(bool condition) {
  std::uint32_t lanes = condition ? 1 : 0;
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; vote.sync.ballot.b32 %0, p, 0xffffffff; }"
               : "+r"(lanes));
  return lanes;
}

OGIVE_DEVICE int count_of_bits(std::uint64_t bits) {
  int count;
  asm("popc.b64 %0, %1;" : "=r"(count) : "l"(bits));
  return count;
}

/// The place of the lowest bit that is set, or -1.
OGIVE_DEVICE int lowest_bit(std::uint64_t bits) {
  return detail::bit_width(bits & (0 - bits)) - 1;
}

/// Starts to copy 16 bytes from global to shared memory.
OGIVE_DEVICE void copy_async(void* to, const void* from) {
#ifdef __CUDA_ARCH__
  const std::size_t offset = __cvta_generic_to_shared(to);
#else
  const auto offset = reinterpret_cast<std::size_t>((__attribute__((opencl_local)) void*)to);
#endif
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(static_cast<std::uint32_t>(offset)),
               "l"(from));
}

/// Makes one group of the copies that were started since the last call.
OGIVE_DEVICE void group_copies() {
  asm volatile("cp.async.commit_group;");
}

/// Waits until no more than the `Latest` groups of this lane's copies are unfinished.
template <std::uint32_t Latest>
OGIVE_DEVICE void await_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Latest) : "memory");
}

/// sums += left * right, where `half` says whether `right` is the first or the second 8 points of a fragment.
OGIVE_DEVICE void multiply_add(float (&sums)[4], const Fragment& left, const Fragment& right, int half) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(left.values[0]), "r"(left.values[1]), "r"(left.values[2]), "r"(left.values[3]),
        "r"(right.values[2 * half]), "r"(right.values[2 * half + 1]));
}

#endif

}  // namespace ogive::gpu
