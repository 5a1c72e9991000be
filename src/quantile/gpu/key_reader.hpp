#pragma once

// How a kernel reads values of any dtype as keys, and keeps their extremes.

#include <cstdint>

#include "histogram/gpu/array_reader.hpp"
#include "numeric/keys.hpp"

namespace ogive::gpu {

/// Key is uint64_t for values of 8 bytes, and otherwise uint32_t.
template <class Key>
struct KeyReader {
  /// The samples that a work-item takes at a time: enough loads in flight to keep memory busy.
  static constexpr int per_item = 64 / sizeof(Key);

  ArrayReader values;
  detail::WideKeyCode<Key> code;

  template <int N>
  OGIVE_DEVICE void read(const Tile& tile, Key (&keys)[N]) const {
    values.read<N>(tile, 0, keys);
    if (sizeof(Key) == 8 || code.shift == 0) {
      OGIVE_EACH_SAMPLE
      for (Key& key : keys) key = code.at_top.key(key);
    } else {
      OGIVE_EACH_SAMPLE
      for (Key& key : keys) key = code.key(key);
    }
  }
};

/// The greatest of some keys and the complement of their least. So both start at zero, and only ever grow.
template <class Key>
struct alignas(2 * sizeof(Key)) Ends {
  Key greatest;
  Key inverted_least;

  /// Reads first, and uses an atomic only to improve an end, which soon becomes rare.
  template <class Group, bool InSharedMemory>
  OGIVE_DEVICE void widen(Key least, Key most) {
    const Ends known = *this;
    const auto raise = [](Key* end, Key key) {
      InSharedMemory ? Group::max_shared(end, key) : Group::max_global(end, key);
    };
    if (most > known.greatest) raise(&greatest, most);
    if (static_cast<Key>(~least) > known.inverted_least) raise(&inverted_least, ~least);
  }
};

}  // namespace ogive::gpu
