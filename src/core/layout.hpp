#pragma once

#include <cstdint>
#include <functional>
#include <numeric>
#include <span>
#include <vector>

#include "numeric/elements.hpp"
#include "numeric/points.hpp"
#include "ogive/array_view.hpp"
#include "ogive/detail/export.hpp"

namespace ogive::detail {

/// The elements of a view in C order.
OGIVE_INTERNAL_EXPORT Elements in_order(const ArrayView& array);

/// The same elements in the order of their addresses, which makes transposed and reversed views dense.
Elements in_any_order(const ArrayView& array);

inline std::int64_t product(std::span<const std::int64_t> lengths) {
  return std::reduce(lengths.begin(), lengths.end(), std::int64_t{1}, std::multiplies{});
}

/// An array, and its elements in the order of a FlatOrder.
struct FlatArray {
  Elements elements;
  const ArrayView* array;

  DType dtype() const { return array->dtype(); }
};

/// A flat sequence as `parts` runs of `part_size`, in each of which `channels` batches take turns.
struct Batches {
  std::int64_t parts = 1;
  std::int64_t part_size = 0;
  std::uint32_t channels = 1;
};

/// One order for the elements of all arrays of a shape: batch by batch, and within a batch by the addresses
/// of `lead`. The last batch dimension is walked innermost if it lies so, as an image's channels do.
class FlatOrder {
 public:
  explicit FlatOrder(const ArrayView& lead, int batch_dimensions = 0, std::int64_t max_channels = 1);

  const Batches& batches() const { return batches_; }
  FlatArray over(const ArrayView& array) const;

 private:
  struct Step {
    int dimension;
    bool reversed;
  };

  Batches batches_;
  std::vector<Step> steps_;  ///< innermost first; empty for C order
};

/// A 2-D view, or a 1-D one as a single column.
OGIVE_INTERNAL_EXPORT Points points_of(const ArrayView& array);

/// On the host, copies `count` elements from number `first` on to a plain array in native byte order.
OGIVE_INTERNAL_EXPORT void gather(const Elements& from, std::int64_t first, std::int64_t count, void* to);

/// The inverse of gather.
OGIVE_INTERNAL_EXPORT void scatter(const void* from, const Elements& to, std::int64_t first,
                                   std::int64_t count);

/// `count` elements from number `first` on as a plain array: where they lie if they can, or else in `block`.
template <class T>
const T* read_block(const Elements& from, std::int64_t first, std::int64_t count, T* block) {
  if (from.dense()) return reinterpret_cast<const T*>(from.data) + first;
  gather(from, first, count, block);
  return block;
}

}  // namespace ogive::detail
