#pragma once

#include <cstdint>

#include "ogive/array_view.hpp"
#include "ogive/detail/elements.hpp"
#include "ogive/detail/points.hpp"

namespace ogive::detail {

/// The elements of a view in C order.
Elements in_order(const ArrayView& array);

/// The same elements in the order of their addresses, which makes transposed and reversed views dense.
Elements in_any_order(const ArrayView& array);

/// A 2-D view, or a 1-D one as a single column.
Points points_of(const ArrayView& array);

/// On the host, copies `count` elements from number `first` on to a plain array in native byte order.
void gather(const Elements& from, std::int64_t first, std::int64_t count, void* to);

/// The inverse of gather.
void scatter(const void* from, const Elements& to, std::int64_t first, std::int64_t count);

/// `count` elements from number `first` on as a plain array: where they lie if they can, or else in `block`.
template <class T>
const T* read_block(const Elements& from, std::int64_t first, std::int64_t count, T* block) {
  if (from.dense()) return reinterpret_cast<const T*>(from.data) + first;
  gather(from, first, count, block);
  return block;
}

}  // namespace ogive::detail
