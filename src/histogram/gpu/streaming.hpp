#pragma once

// Streaming loads and stores, for global memory that a kernel touches once. An NVIDIA GPU evicts that memory
// from the cache first, so that a large table of thresholds can stay there.

#include <cstdint>

#include "runtime/gpu/sample_stream.hpp"

namespace ogive::gpu {

#ifdef OGIVE_PTX

OGIVE_DEVICE Words load_once(const Words* from) {
  Words words;
  asm volatile("ld.global.cs.v4.u32 {%0,%1,%2,%3}, [%4];"
               : "=r"(words.values[0]), "=r"(words.values[1]), "=r"(words.values[2]), "=r"(words.values[3])
               : "l"(from));
  return words;
}

OGIVE_DEVICE void store_once(Words* to, const Words& words) {
  asm volatile("st.global.cs.v4.u32 [%0], {%1,%2,%3,%4};"
               :
               : "l"(to), "r"(words.values[0]), "r"(words.values[1]), "r"(words.values[2]),
                 "r"(words.values[3])
               : "memory");
}

// An instruction must be one string literal, so only a macro can vary its policy for the cache.
#define OGIVE_LOAD(policy, from)                                                 \
  std::conditional_t<sizeof *from == 8, std::uint64_t, std::uint32_t> bits;      \
  if constexpr (sizeof *from == 1)                                               \
    asm volatile("ld.global." policy ".u8 %0, [%1];" : "=r"(bits) : "l"(from));  \
  if constexpr (sizeof *from == 2)                                               \
    asm volatile("ld.global." policy ".u16 %0, [%1];" : "=r"(bits) : "l"(from)); \
  if constexpr (sizeof *from == 4)                                               \
    asm volatile("ld.global." policy ".u32 %0, [%1];" : "=r"(bits) : "l"(from)); \
  if constexpr (sizeof *from == 8)                                               \
    asm volatile("ld.global." policy ".u64 %0, [%1];" : "=l"(bits) : "l"(from)); \
  return bits

/// Loads an unsigned integer, extended with zeros.
template <class Bits>
OGIVE_DEVICE auto load_element(const Bits* from) {
  OGIVE_LOAD("cs", from);
}

/// The same for an element whose neighbours may belong to another column, and so should stay in the cache.
template <class Bits>
OGIVE_DEVICE auto load_strided(const Bits* from) {
  OGIVE_LOAD("ca", from);
}

#undef OGIVE_LOAD

/// Starts to bring a cache line into the L2 cache.
OGIVE_DEVICE void prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
}

#else

OGIVE_DEVICE Words load_once(const Words* from) {
  return *from;
}

OGIVE_DEVICE void store_once(Words* to, const Words& words) {
  *to = words;
}

template <class Bits>
OGIVE_DEVICE Bits load_element(const Bits* from) {
  return *from;
}

template <class Bits>
OGIVE_DEVICE Bits load_strided(const Bits* from) {
  return *from;
}

OGIVE_DEVICE void prefetch(const void* /*address*/) {}

#endif

}  // namespace ogive::gpu
