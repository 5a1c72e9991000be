#pragma once

// The kernel for out = op(later, earlier), on pitched arrays: rows with gaps between them, at any alignment.
// Each work-item computes one aligned 16-byte store of `out`, reading whichever input rows it needs, so short
// rows are written as fast as long ones. No byte outside the rows is touched. Limited by memory bandwidth:
// the second read of each element hits the cache.

#include <cstdint>

#include "ogive/gpu/work_group.hpp"

namespace ogive::gpu {

/// A pitched array: rows of `length` consecutive elements, which start `pitch` elements apart.
template <class T>
struct Rows {
  T* data;
  std::int64_t length;
  std::int64_t pitch;
};

/// Reads the elements of Rows in order, starting at `index`.
template <class T>
class RowReader {
 public:
  static constexpr int width = 16 / sizeof(T);

  OGIVE_DEVICE RowReader(const Rows<T>& rows, std::int64_t index) : rows_(rows) {
    const std::int64_t row = index < rows.length ? 0 : index / rows.length;
    column_ = index - row * rows.length;
    offset_ = row * rows.pitch + column_;
  }

  OGIVE_DEVICE T next() {
    const T value = rows_.data[offset_++];
    if (++column_ == rows_.length) {
      column_ = 0;
      offset_ += rows_.pitch - rows_.length;
    }
    return value;
  }

  /// The next `width` elements. The reader must not be used afterwards.
  OGIVE_DEVICE Pack<T, width> last_pack() {
    const T* from = rows_.data + offset_;
    const std::int64_t beyond = rows_.length - column_ - width;
    if (beyond >= 0 && reinterpret_cast<std::uintptr_t>(from) % 16 == 0) {
      return unpack<T>(*reinterpret_cast<const Pack<std::uint32_t, 4>*>(from));
    }
    if constexpr (sizeof(T) < 4) {
      if (column_ >= 4 && beyond >= 4) return unpack<T>(shifted_words(from));
    }
    Pack<T, width> pack;
    OGIVE_UNROLL
    for (T& value : pack.values) value = next();
    return pack;
  }

 private:
  /// Extracts 16 unaligned bytes from the five aligned words around them. Narrow loads would be L1-bound.
  OGIVE_DEVICE static Pack<std::uint32_t, 4> shifted_words(const T* from) {
    const auto skew = static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(from) % 4);
    const auto* words =
        reinterpret_cast<const std::uint32_t*>(reinterpret_cast<const std::uint8_t*>(from) - skew);
    Pack<std::uint32_t, 4> shifted;
    OGIVE_UNROLL
    for (int i = 0; i < 4; ++i) {
      shifted.values[i] =
          static_cast<std::uint32_t>((words[i] | std::uint64_t{words[i + 1]} << 32U) >> (8 * skew));
    }
    return shifted;
  }

  Rows<T> rows_;
  std::int64_t column_;
  std::int64_t offset_;
};

template <class T, class Op>
struct Subtract {
  static constexpr std::uint32_t max_group_size = 256;
  static constexpr int width = RowReader<T>::width;

  Rows<T> later;
  Rows<T> earlier;
  Rows<T> out;
  Op op;
  std::int64_t row_packs;  ///< the most aligned 16-byte packs that one row of `out` can touch
  std::int64_t packs;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    for_each_index(group, packs, [&](std::int64_t index) { do_pack(index); });
  }

  OGIVE_DEVICE void do_pack(std::int64_t index) const {
    const std::int64_t row = index < row_packs ? 0 : index / row_packs;
    T* to = out.data + row * out.pitch;
    const auto lead = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(to) % 16 / sizeof(T));
    const std::int64_t start = (index - row * row_packs) * width - lead;
    const std::int64_t begin = detail::greater<std::int64_t>(start, 0);
    const std::int64_t end = detail::lesser<std::int64_t>(start + width, out.length);
    RowReader<T> minuends(later, row * out.length + begin);
    RowReader<T> subtrahends(earlier, row * out.length + begin);
    if (end - begin < width) {
      OGIVE_NO_UNROLL
      for (std::int64_t i = begin; i < end; ++i) to[i] = op(minuends.next(), subtrahends.next());
      return;
    }
    Pack<T, width> results = minuends.last_pack();
    const Pack<T, width> others = subtrahends.last_pack();
    OGIVE_UNROLL
    for (int i = 0; i < width; ++i) results.values[i] = op(results.values[i], others.values[i]);
    *reinterpret_cast<Pack<std::uint32_t, 4>*>(to + begin) = repack(results);
  }
};

}  // namespace ogive::gpu
