#include "core/layout.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "core/storage.hpp"
#include "core/text.hpp"

namespace ogive::detail {
namespace {

struct Dimension {
  std::int64_t extent;
  std::int64_t stride;
};

/// The dimensions longer than 1, innermost first. Empty for a C-contiguous array.
std::vector<Dimension> dimensions_of(const ArrayView& array) {
  std::vector<Dimension> dimensions;
  if (array.c_contiguous()) return dimensions;
  for (std::size_t i = array.shape().size(); i-- > 0;) {
    if (array.shape()[i] > 1) dimensions.push_back({array.shape()[i], array.strides()[i]});
  }
  return dimensions;
}

/// Joins each dimension to the one inside it wherever a single stride covers both.
Elements merge(const ArrayView& array, std::byte* data, const std::vector<Dimension>& dimensions) {
  const int width = size_of(array.dtype());
  Elements elements{.data = data,
                    .size = array.size(),
                    .width = width,
                    .swapped = array.swapped() && width > 1,
                    .aligned = reinterpret_cast<std::uintptr_t>(data) % width == 0,
                    .extents = {array.size()},
                    .strides = {width}};
  int rank = 0;
  for (const auto [extent, stride] : dimensions) {
    elements.aligned = elements.aligned && stride % width == 0;
    if (rank > 0 && stride == elements.strides[rank - 1] * elements.extents[rank - 1]) {
      elements.extents[rank - 1] *= extent;
      continue;
    }
    if (rank == Elements::max_rank) {
      refuse("strides", {"at most ", Elements::max_rank, " dimensions that cannot be merged"},
             describe(array.strides()));
    }
    elements.extents[rank] = extent;
    elements.strides[rank++] = stride;
  }
  elements.rank = std::max(rank, 1);
  return elements;
}

/// Calls `visit(address, done, length)` for each run along the innermost dimension.
template <class Visit>
void for_each_run(const Elements& elements, std::int64_t first, std::int64_t count, Visit visit) {
  // A run may be as short as one pixel, so the inner loop steps along the second dimension without dividing.
  const std::int64_t run = elements.extents[0];
  const std::int64_t runs = elements.rank > 1 ? elements.extents[1] : 1;
  for (std::int64_t done = 0; done < count;) {
    std::int64_t skipped = (first + done) % run;
    std::byte* start = elements.at(first + done - skipped);
    for (std::int64_t i = (first + done) / run % runs; i < runs && done < count; ++i) {
      const std::int64_t length = std::min(count - done, run - skipped);
      visit(start + skipped * elements.strides[0], done, length);
      start += elements.strides[1];
      done += length;
      skipped = 0;
    }
  }
}

}  // namespace

Elements in_c_order(const ArrayView& array) {
  return merge(array, array.data(), dimensions_of(array));
}

Elements in_memory_order(const ArrayView& array) {
  return FlatOrder(array).over(array).elements;
}

FlatOrder::FlatOrder(const ArrayView& lead, int batch_dimensions, std::int64_t max_channels) {
  const Shape& shape = lead.shape();
  batches_.parts = product(std::span(shape).first(batch_dimensions));
  batches_.part_size = product(std::span(shape).subspan(batch_dimensions));
  if (lead.c_contiguous()) return;

  const auto distance = [&](const Step& step) { return std::abs(lead.strides()[step.dimension]); };
  for (int i = batch_dimensions; i < lead.ndim(); ++i) {
    if (shape[i] > 1) steps_.push_back({i, lead.strides()[i] < 0});
  }
  std::ranges::sort(steps_, {}, distance);
  int batch = batch_dimensions - 1;
  if (batch >= 0 && !steps_.empty() && shape[batch] <= max_channels &&
      distance({batch, false}) < distance(steps_[0])) {
    batches_ = {batches_.parts / shape[batch], batches_.part_size * shape[batch],
                static_cast<std::uint32_t>(shape[batch])};
    steps_.insert(steps_.begin(), {batch--, false});
  }
  for (; batch >= 0; --batch) steps_.push_back({batch, false});
}

FlatArray FlatOrder::over(const ArrayView& array) const {
  if (steps_.empty()) return flat(array);
  std::vector<Dimension> dimensions;
  std::byte* data = array.data();
  for (const auto [dimension, reversed] : steps_) {
    const std::int64_t extent = array.shape()[dimension];
    const std::int64_t stride = array.strides()[dimension];
    if (reversed) data += (extent - 1) * stride;
    if (extent > 1) dimensions.push_back({extent, reversed ? -stride : stride});
  }
  return {merge(array, data, dimensions), &array};
}

Points points_of(const ArrayView& array) {
  const bool column = array.ndim() == 1;
  return {.data = array.data(),
          .dtype = array.dtype(),
          .swapped = array.swapped(),
          .count = array.shape()[0],
          .dimensions = column ? 1 : array.shape()[1],
          .row_stride = array.strides()[0],
          .column_stride = column ? 0 : array.strides()[1]};
}

void gather(const Elements& from, std::int64_t first, std::int64_t count, void* to) {
  const std::int64_t stride = from.strides[0];
  const bool swapped = from.swapped;
  with_bits(from.width, [&]<class Bits>(Bits) {
    for_each_run(from, first, count, [=](const std::byte* run, std::int64_t done, std::int64_t length) {
      std::byte* next = static_cast<std::byte*>(to) + done * sizeof(Bits);
      if (stride == sizeof(Bits) && !swapped && length > 4) {
        std::memcpy(next, run, length * sizeof(Bits));
        return;
      }
      for (std::int64_t i = 0; i < length; ++i) {
        store(next + i * sizeof(Bits), load<Bits>(run + i * stride, swapped), false);
      }
    });
  });
}

void scatter(const void* from, const Elements& to, std::int64_t first, std::int64_t count) {
  const std::int64_t stride = to.strides[0];
  const bool swapped = to.swapped;
  with_bits(to.width, [&]<class Bits>(Bits) {
    for_each_run(to, first, count, [=](std::byte* run, std::int64_t done, std::int64_t length) {
      const std::byte* next = static_cast<const std::byte*>(from) + done * sizeof(Bits);
      for (std::int64_t i = 0; i < length; ++i) {
        store(run + i * stride, load<Bits>(next + i * sizeof(Bits), false), swapped);
      }
    });
  });
}

}  // namespace ogive::detail
