#pragma once

// Declares the Highway kernels of simd_keys.cpp. Key is uint64_t for values of 8 bytes, and otherwise
// uint32_t.

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/layout.hpp"
#include "quantile/key_pass.hpp"

namespace ogive::cpu {

/// The keys of at most block_samples values.
void simd_read_keys(const detail::FlatArray& values, std::int64_t first, std::size_t count, void* keys);

/// Finds the counter of each sample in the first pass: cell * slots + slot.
void simd_find_slots(const detail::KeyScale<std::uint64_t>& scale, bool wide, const void* keys,
                     std::size_t count, const std::uint32_t* cells, std::uint32_t* counters);

/// Lists the samples for which bit `first + min(counters[i], last)` of `wanted` is set, and returns how many.
std::size_t simd_find_wanted(const std::uint32_t* wanted, std::uint32_t first, std::uint32_t last,
                             const std::uint32_t* counters, std::size_t count, std::uint32_t* hits);

/// Up to so many brackets, comparing a key with each is quicker than finding and looking up its slot.
inline constexpr std::size_t max_compared_brackets = 12;

/// Lists the keys that are in any of the brackets, and perhaps the last few too. Returns how many.
std::size_t simd_find_bracketed(std::span<const detail::Bracket> brackets, bool wide, const void* keys,
                                std::size_t count, std::uint32_t* hits);

/// Sets found[i] to the key of rank ranks[i] among `count` keys. The ranks are in order. It overwrites the
/// keys, and as many at `spare`.
void simd_select_ranks(bool wide, void* keys, void* spare, std::size_t count,
                       std::span<const std::uint32_t> ranks, std::uint64_t* found);

}  // namespace ogive::cpu
