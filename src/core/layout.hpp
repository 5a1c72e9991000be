#pragma once

// Turns arrays of any shape and strides into flat sequences of elements, and copies blocks of those.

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
OGIVE_INTERNAL_EXPORT Elements in_c_order(const ArrayView& array);

/// The elements of a view in order of address, which makes a transposed or reversed array contiguous.
Elements in_memory_order(const ArrayView& array);

inline std::int64_t product(std::span<const std::int64_t> lengths) {
  return std::reduce(lengths.begin(), lengths.end(), std::int64_t{1}, std::multiplies{});
}

/// An array, and its elements in the order of a FlatOrder.
struct FlatArray {
  Elements elements;
  const ArrayView* array = nullptr;

  DType dtype() const { return array->dtype(); }
};

/// An array in C order.
inline FlatArray flat(const ArrayView& array) {
  return {in_c_order(array), &array};
}

/// How batches lie in a flat sequence: `parts` runs of `part_size` elements, each run holding `channels`
/// interleaved batches.
struct Batches {
  std::int64_t parts = 1;
  std::int64_t part_size = 0;
  std::uint32_t channels = 1;
};

/// A common order in which to read arrays of one shape: batch by batch, and within a batch by the addresses
/// of `lead`. The first `batch_dimensions` dimensions index the batches. If the last of those has the
/// smallest stride and is at most `max_channels` long, it is read innermost, as interleaved channels.
class OGIVE_INTERNAL_EXPORT FlatOrder {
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

/// Views a 2-D array as one point in each row. A 1-D array is a single column.
OGIVE_INTERNAL_EXPORT Points points_of(const ArrayView& array);

/// Copies elements [first, first + count) to a contiguous array in native byte order. Host memory only.
OGIVE_INTERNAL_EXPORT void gather(const Elements& from, std::int64_t first, std::int64_t count, void* to);

/// The inverse of gather.
OGIVE_INTERNAL_EXPORT void scatter(const void* from, const Elements& to, std::int64_t first,
                                   std::int64_t count);

/// Elements [first, first + count) as a contiguous array: in place if possible, or else copied to `block`.
template <class T>
const T* read_block(const Elements& from, std::int64_t first, std::int64_t count, T* block) {
  if (from.dense()) return reinterpret_cast<const T*>(from.data) + first;
  gather(from, first, count, block);
  return block;
}

}  // namespace ogive::detail
