#pragma once

// The kernel for a first or second difference (SubtractJob), on pitched arrays: rows with gaps between them,
// at any alignment. Each work-item computes one aligned 16-byte store of `out`. It loads 16 bytes of each
// term for every input row that this store draws on, and blends the results, so short rows are nearly as fast
// as long ones. Those loads may cover the gaps between rows, but nothing before a term's first element or
// after its last. Limited by memory bandwidth: the later reads of each element hit the cache.

#include <cstdint>
#include <type_traits>

#include "difference/combine.hpp"
#include "difference/job.hpp"
#include "runtime/gpu/sample_stream.hpp"

namespace ogive::gpu {

/// A pitched array: rows of `length` consecutive elements, which start `pitch` elements apart.
template <class T>
struct Rows {
  T* data;
  std::int64_t length;
  std::int64_t pitch;
};

/// Extracts 16 bytes at any address from the aligned 8-byte words around them. Narrower loads would be
/// L1-bound.
template <class T>
OGIVE_DEVICE Words load_unaligned(const T* from) {
  using Pair = Pack<std::uint32_t, 2>;
  const auto skew = static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(from) % sizeof(Pair));
  const auto* pairs = reinterpret_cast<const Pair*>(reinterpret_cast<const std::uint8_t*>(from) - skew);
  const Pair first = pairs[0];
  const Pair second = pairs[1];
  const Pair third = sizeof(T) < sizeof(Pair) ? pairs[2] : Pair{};
  // By value: a choice between two elements would become an index, which keeps them out of registers.
  const auto pick = [skew](std::uint32_t here, std::uint32_t next) {
    return sizeof(T) < sizeof(Pair) && skew >= 4 ? next : here;
  };
  const std::uint32_t word[5] = {
      pick(first.values[0], first.values[1]), pick(first.values[1], second.values[0]),
      pick(second.values[0], second.values[1]), pick(second.values[1], third.values[0]),
      pick(third.values[0], third.values[1])};
  Words words;
  OGIVE_UNROLL
  for (int i = 0; i < 4; ++i) {
    words.values[i] =
        sizeof(T) >= 4
            ? word[i]
            : static_cast<std::uint32_t>((word[i] | std::uint64_t{word[i + 1]} << 32U) >> (8 * (skew % 4)));
  }
  return words;
}

template <class T, BinaryOp Operation>
struct Subtract {
  static constexpr std::uint32_t max_group_size = 256;
  static constexpr int width = sizeof(Words) / sizeof(T);
  static constexpr int max_terms = detail::SubtractJob::max_order + 1;
  /// How many elements a term must have before and after a store's own, for whole words to be loaded.
  static constexpr int margin = 2 * width;

  const T* terms[max_terms];
  std::int64_t pitches[max_terms];
  std::int64_t length;  ///< of every term's rows
  bool second;          ///< whether there is a third term
  /// The elements that are computed from whole words. None are, if the rows are very short or do not ascend.
  std::int64_t words_end;
  Rows<T> out;
  std::int64_t row_packs;  ///< the most aligned 16-byte packs that one row of `out` can touch
  std::int64_t packs;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    for_each_index(group, packs, [&](std::int64_t index) { do_pack(index); });
  }

  OGIVE_DEVICE void do_pack(std::int64_t index) const {
    const std::int64_t out_row = index < row_packs ? 0 : index / row_packs;
    T* to = out.data + out_row * out.pitch;
    const auto lead =
        static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(to) % sizeof(Words) / sizeof(T));
    const std::int64_t start = (index - out_row * row_packs) * width - lead;
    const std::int64_t begin = detail::greater<std::int64_t>(start, 0);
    const std::int64_t end = detail::lesser<std::int64_t>(start + width, out.length);
    const std::int64_t first = out_row * out.length + begin;
    std::int64_t row = first < length ? 0 : first / length;
    std::int64_t column = first - row * length;
    const auto at = [&](int term) { return terms[term] + row * pitches[term] + column; };

    if (end - begin < width || first < margin || first + width > words_end) {
      OGIVE_NO_UNROLL
      for (std::int64_t i = begin; i < end; ++i) {
        to[i] = difference([&](int term) { return *at(term); });
        if (++column < length) continue;
        column = 0;
        ++row;
      }
      return;
    }
    const auto from_row = [&] { return difference([&](int term) { return load_unaligned(at(term)); }); };
    Words results = from_row();
    OGIVE_NO_UNROLL
    while (column + width > length) {
      // The next row, read from as far before its start as there are results already.
      column -= length;
      ++row;
      const Words next = from_row();
      OGIVE_UNROLL
      for (int i = 0; i < 4; ++i) {
        const int kept_bytes = detail::clamp(static_cast<int>(-column * sizeof(T)) - 4 * i, 0, 4);
        const auto replaced = static_cast<std::uint32_t>(~std::uint64_t{0} << (8 * kept_bytes));
        results.values[i] = (results.values[i] & ~replaced) | (next.values[i] & replaced);
      }
    }
    *reinterpret_cast<Words*>(to + begin) = results;
  }

  /// `read(term)` gives an element, or Words of them.
  template <class Read>
  OGIVE_DEVICE auto difference(Read read) const {
    const auto a = read(0);
    const auto b = read(1);
    if (!second) return combine(b, a);
    const auto c = read(2);
    return combine(combine(c, b), combine(b, a));
  }

  static OGIVE_DEVICE T combine(T later, T earlier) {
    return detail::Combine<T, Operation>{}(later, earlier);
  }

  static OGIVE_DEVICE Words combine(Words later, const Words& earlier) {
    if constexpr (Operation == BinaryOp::subtract && std::is_integral_v<T> && sizeof(T) < 4) {
      // Subtracts a word at a time. Setting each element's top bit first stops it from borrowing from the
      // next.
      constexpr std::uint32_t tops = sizeof(T) == 1 ? 0x80808080U : 0x80008000U;
      OGIVE_UNROLL
      for (int i = 0; i < 4; ++i) {
        const std::uint32_t x = later.values[i];
        const std::uint32_t y = earlier.values[i];
        later.values[i] = ((x | tops) - (y & ~tops)) ^ ((x ^ ~y) & tops);
      }
      return later;
    } else {
      Pack<T, width> results = unpack<T>(later);
      const Pack<T, width> others = unpack<T>(earlier);
      OGIVE_UNROLL
      for (int i = 0; i < width; ++i) results.values[i] = combine(results.values[i], others.values[i]);
      return repack(results);
    }
  }
};

}  // namespace ogive::gpu
