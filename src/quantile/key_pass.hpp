#pragma once

// What one pass of a quantile search (search.hpp) does with a sample, on the CPU and in a kernel.

#include <cstdint>

#include "numeric/keys.hpp"

namespace ogive::detail {

/// Cuts all keys into slots for the first pass. Slot 0 has NaN. The others are even from `low` to `high`, and
/// the two at the ends also take what lies beyond. The keys in a gap share one slot: otherwise floats of both
/// signs would spend most slots on tiny numbers that do not occur.
template <class Key>
struct KeyScale {
  Key first_number;
  Key low;
  Key high;
  Key gap_start;  ///< counted from `low`
  Key gap_length;
  std::uint32_t shift;
  std::uint32_t slots;

  OGIVE_PORTABLE std::uint32_t slot(Key key) const {
    const Key gap = low + gap_start;
    const Key offset = clamp(key, low, high) - clamp<Key>(key, gap, gap + gap_length) + gap_start;
    return key < first_number ? 0 : 1 + static_cast<std::uint32_t>(offset >> shift);
  }

  /// The least key in a slot other than 0.
  Key first_key(std::uint32_t slot) const {
    const Key offset = Key{slot - 1} << shift;
    return slot == 1 ? first_number : low + offset + (offset > gap_start ? gap_length : 0);
  }

  template <class Other>
  KeyScale<Other> as() const {
    const auto cut = [](Key key) { return static_cast<Other>(key); };
    return {cut(first_number), cut(low), cut(high), cut(gap_start), cut(gap_length), shift, slots};
  }
};

/// The keys of one cell from `first` to `last`, among which is a wanted rank.
struct Bracket {
  std::uint64_t first;
  std::uint64_t last;
  /// When counting, the first of its counters, each for 2^`size` keys. One more counter comes before them,
  /// for the keys since the last bracket. When collecting, the first of its `size` places.
  std::uint32_t start;
  std::uint32_t size;

  OGIVE_PORTABLE std::uint32_t counter(std::uint64_t key) const {
    return start + static_cast<std::uint32_t>((key - first) >> size);
  }
  OGIVE_PORTABLE std::uint32_t end_counter() const { return counter(last) + 1; }
};

enum class PassKind : std::uint8_t {
  count,
  collect,  ///< copies the keys in each bracket to its places
  label,    ///< writes each sample's counter and weight, for a weighted histogram of them
};

/// Each cell's brackets, in order of key.
struct CellBrackets {
  const std::uint32_t* starts;
  const Bracket* all;

  /// The number of the last bracket of a cell that starts at or before `key`, or else of its first. The cell
  /// must have one.
  OGIVE_PORTABLE std::uint32_t nearest(std::uint32_t cell, std::uint64_t key) const {
    std::uint32_t found = starts[cell];
    for (std::uint32_t left = starts[cell + 1] - found; left > 1; left -= left / 2)
      found += all[found + left / 2].first <= key ? left / 2 : 0;
    return found;
  }
};

/// The tables and outputs of a pass, on the device. Keys have 32 bits unless the values have 64.
struct KeyPass {
  PassKind kind;
  std::uint32_t cells;
  std::uint32_t counters;       ///< which is also the label of a sample that has none
  std::uint32_t bracket_count;  ///< 0 in the first pass, whose counters are each cell's slots

  const std::uint32_t* wanted;  ///< a bit for each slot of each cell, set if it has a bracket
  CellBrackets brackets;

  std::uint64_t* counts;
  void* extremes;         ///< two keys for each bracket: its greatest, and the complement of its least
  std::uint32_t* filled;  ///< how many keys each bracket has been offered
  std::uint32_t filled_stride;
  void* collected;
  std::uint32_t* labels;
  std::byte* weights;
  std::uint64_t
      unit_weight;  ///< the bits of 1. A NaN gets it, so that it is noticed even if it has no weight.

  /// Handles a sample after the first pass, and returns its counter. `table` is `brackets` or a copy.
  /// `widen(number, key)` must note a key among a bracket's extremes. `Atomics` is as in
  /// histogram/limb_array.hpp.
  template <class Atomics, class Key, class Widen>
  OGIVE_DEVICE std::uint32_t visit(CellBrackets table, std::uint32_t cell, Key key, Widen widen) const {
    if (table.starts[cell] == table.starts[cell + 1]) return counters;
    const std::uint32_t number = table.nearest(cell, key);
    const Bracket bracket = table.all[number];
    if (key < bracket.first || key > bracket.last) {
      if (kind != PassKind::label) return counters;
      return key < bracket.first ? bracket.start - 1 : bracket.end_counter();
    }
    if (kind != PassKind::collect) {
      widen(number, key);
      return bracket.counter(key);
    }
    const std::uint32_t place = Atomics::fetch_add_global(filled + number * filled_stride, 1);
    if (place < bracket.size) static_cast<Key*>(collected)[bracket.start + place] = key;
    return counters;
  }
};

/// Calls `visit` with the type of the keys for values of a dtype.
template <class Visit>
decltype(auto) with_key(DType dtype, Visit visit) {
  return size_of(dtype) == 8 ? visit(std::uint64_t{}) : visit(std::uint32_t{});
}

}  // namespace ogive::detail
