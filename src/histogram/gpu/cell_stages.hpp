#pragma once

// Finds the cells of a block of samples, one coordinate or mask at a time, in any layout. So kernels for N
// sample types and M kinds of totals number N + M. The block stays in the L2 cache between them.

#include <cstdint>

#include "histogram/gpu/cell_source.hpp"
#include "numeric/elements.hpp"

namespace ogive::gpu {

/// The elements of a device array, from index `first` on.
struct ElementRun {
  detail::Elements elements;
  std::int64_t first;

  OGIVE_DEVICE const std::byte* at(std::int64_t i) const { return elements.at(first + i); }

  template <class T>
  OGIVE_DEVICE T read(std::int64_t i) const {
    return elements.aligned && !elements.swapped ? *reinterpret_cast<const T*>(at(i))
                                                 : detail::load<T>(at(i), elements.swapped);
  }
};

/// The first cell of each sample's histogram, to which the axes add their indices.
struct CellOrigin {
  ChannelStarts channels;
  std::int64_t first;
  std::int64_t part_size;
  std::uint32_t part_stride;  ///< zero if cells are numbered within their part

  OGIVE_DEVICE std::uint32_t of(std::uint32_t i) const {
    std::uint32_t cell[1];
    channels.find(i, cell);
    return part_stride == 0 ? cell[0]
                            : cell[0] + static_cast<std::uint32_t>((first + i) / part_size) * part_stride;
  }
};

/// Adds one axis's indices to a block of cells. Needs a work-item for every `samples_per_load` samples.
template <class Sample>
struct AddCoordinate {
  static constexpr std::uint32_t max_group_size = 256;

  ElementRun samples;
  std::uint32_t count;
  BinnedAxis<Sample> axis;
  const detail::Locator<detail::ValueOf<Sample>>* fitted;  ///< if not null, replaces axis.locator
  bool is_first;
  CellOrigin origin;
  std::uint32_t none;
  std::uint32_t* cells;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    const std::uint32_t start = group.index() * group.size() * samples_per_load + group.item();
    if (start >= count) return;
    Pack<Sample, samples_per_load> pack;
    std::uint32_t found[samples_per_load];
    OGIVE_UNROLL
    for (std::uint32_t k = 0; k < samples_per_load; ++k) {
      const std::uint32_t i = start + k * group.size() < count ? start + k * group.size() : start;
      pack.values[k] = samples.read<Sample>(i);
      found[k] = is_first ? origin.of(i) : cells[i];
    }
    BinnedAxis<Sample> current = axis;
    if (fitted != nullptr) current.locator = *fitted;
    current.add_indices(pack, none, found);
    OGIVE_UNROLL
    for (std::uint32_t k = 0; k < samples_per_load; ++k) {
      if (start + k * group.size() < count) cells[start + k * group.size()] = found[k];
    }
  }
};

struct ApplyMask {
  static constexpr std::uint32_t max_group_size = 256;

  ElementRun flags;
  std::uint32_t count;
  bool keeps;
  std::uint32_t none;
  std::uint32_t* cells;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    for_each_index(group, count, [&](std::int64_t i) {
      if ((flags.read<std::uint8_t>(i) != 0) != keeps) cells[i] = none;
    });
  }
};

/// Writes the cells of a single axis as the indices that digitize returns.
struct WriteIndices {
  static constexpr std::uint32_t max_group_size = 256;

  const std::uint32_t* cells;
  std::uint32_t count;
  detail::IndexRule rule;
  bool from_end;
  std::int64_t* indices;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    for_each_index(group, count, [&](std::int64_t i) { indices[i] = rule.index(cells[i], from_end); });
  }
};

}  // namespace ogive::gpu
