#pragma once

// How the counting and summing kernels get the cells (histogram/cells.hpp) of their samples. A Source has
//   depth                      the number of loads that a work-item should have in flight
//   load<N>(i)                 reads the data of samples i to i + N - 1, where N divides i
//   find(loaded, i, cells)     converts that data to cells

#include <cstdint>
#include <type_traits>

#include "histogram/cells.hpp"
#include "histogram/gpu/count_slots.hpp"
#include "histogram/gpu/streaming.hpp"
#include "ogive/gpu/work_group.hpp"

namespace ogive::gpu {

inline constexpr std::uint32_t samples_per_load = 4;

/// Divides the `size` samples from `first` on among work-groups: each reader gets `share` in a row.
struct GroupShares {
  std::int64_t first;
  std::uint32_t size;
  std::uint32_t share;
  std::int64_t part_size;

  OGIVE_PORTABLE std::uint32_t begin(std::uint32_t reader) const {
    return detail::lesser(reader * share, size);
  }

  /// Calls `visit(part, begin, end)` for each part of the job that overlaps a reader's share.
  template <class Visit>
  OGIVE_DEVICE void for_each_part(std::uint32_t reader, Visit visit) const {
    const std::uint32_t last = begin(reader + 1);
    std::uint32_t next = begin(reader);
    for (std::int64_t part = (first + next) / part_size; next < last; ++part) {
      const auto end =
          static_cast<std::uint32_t>(detail::lesser<std::int64_t>(last, (part + 1) * part_size - first));
      visit(part, next, end);
      next = end;
    }
  }
};

template <int N>
using Width = std::integral_constant<int, N>;

/// Calls `use(width, i, load(width, i))` over [begin, end) across a work-group, with `Depth` loads in flight.
template <int Depth, class Group, class Load, class Use>
OGIVE_DEVICE void for_each_load(const Group& group, std::uint32_t begin, std::uint32_t end, Load load,
                                Use use) {
  constexpr std::uint32_t n = samples_per_load;
  const std::uint32_t head = detail::lesser((0 - begin) % n, end - begin);
  const std::uint32_t body = (end - begin - head) / n * n;
  const std::uint32_t body_end = begin + head + body;
  const std::uint32_t stride = n * group.size();
  OGIVE_NO_UNROLL
  for (std::uint32_t i = begin + head + n * group.item(); i < body_end; i += Depth * stride) {
    decltype(load(Width<n>{}, i)) loaded[Depth];
    OGIVE_UNROLL
    for (int k = 0; k < Depth; ++k)
      loaded[k] = load(Width<n>{}, detail::lesser(i + k * stride, body_end - n));
    OGIVE_UNROLL
    for (int k = 0; k < Depth; ++k) {
      if (i + k * stride < body_end) use(Width<n>{}, i + k * stride, loaded[k]);
    }
  }
  OGIVE_NO_UNROLL
  for (std::uint32_t k = group.item(); k < end - begin - body; k += group.size()) {
    const std::uint32_t i = begin + (k < head ? k : k + body);
    use(Width<1>{}, i, load(Width<1>{}, i));
  }
}

/// Finds the first cell of each sample's histogram, when channels are interleaved.
struct ChannelStarts {
  std::uint32_t channels;
  std::uint32_t first_channel;
  std::uint32_t channel_cells;

  template <int N>
  OGIVE_DEVICE void find(std::uint32_t i, std::uint32_t (&cells)[N]) const {
    OGIVE_UNROLL
    for (std::uint32_t& cell : cells) cell = 0;
    if (channels == 1) return;
    std::uint32_t channel = (first_channel + i) % channels;
    OGIVE_UNROLL
    for (std::uint32_t& cell : cells) {
      cell = channel * channel_cells;
      channel = channel + 1 == channels ? 0 : channel + 1;
    }
  }
};

/// A Source that reads the cells which CellFinder has written to scratch.
struct StoredCells {
  static constexpr int depth = 4;

  const std::uint32_t* stored;

  template <int N>
  OGIVE_DEVICE Pack<std::uint32_t, N> load(std::uint32_t i) const {
    return pack_at<N>(stored + i);
  }

  template <int N>
  OGIVE_DEVICE void find(const Pack<std::uint32_t, N>& loaded, std::uint32_t /*i*/,
                         std::uint32_t (&cells)[N]) const {
    OGIVE_UNROLL
    for (int k = 0; k < N; ++k) cells[k] = loaded.values[k];
  }
};

/// One axis in a kernel: finds the slots of a load's samples, and adds their indices to the cells.
template <class Sample>
struct BinnedAxis {
  detail::Locator<detail::ValueOf<Sample>> locator;
  detail::IndexRule rule;

  template <int N>
  OGIVE_DEVICE void add_indices(const Pack<Sample, N>& pack, std::uint32_t none,
                                std::uint32_t (&cells)[N]) const {
    std::uint32_t slots[N];
    if (locator.method == detail::Method::even) {
      locate(detail::Method::even, locator, pack, slots);
    } else {
      locate(locator.method, locator, pack, slots);
    }
    OGIVE_UNROLL
    for (int k = 0; rule.marks_nan && k < N; ++k)
      slots[k] = rule.with_nan(detail::value_of(pack.values[k]), slots[k]);
    OGIVE_UNROLL
    for (int k = 0; k < N; ++k) cells[k] = rule.add(cells[k], slots[k], none);
  }
};

/// A Source that computes cells from `D` contiguous, aligned arrays, inside the kernel that uses them.
template <class Sample, int D>
struct FusedCells {
  static constexpr int depth = sizeof(Sample) * D <= 4 ? 4 : sizeof(Sample) * D <= 8 ? 2 : 1;

  template <int N>
  struct Loaded {
    Pack<Sample, N> columns[D];
  };

  const Sample* samples[D];
  BinnedAxis<Sample> axes[D];
  ChannelStarts starts;
  std::uint32_t none;

  template <int N>
  OGIVE_DEVICE Loaded<N> load(std::uint32_t i) const {
    Loaded<N> loaded;
    OGIVE_UNROLL
    for (int d = 0; d < D; ++d) loaded.columns[d] = load_once<N>(samples[d] + i);
    return loaded;
  }

  template <int N>
  OGIVE_DEVICE void find(const Loaded<N>& loaded, std::uint32_t i, std::uint32_t (&cells)[N]) const {
    starts.find(i, cells);
    OGIVE_UNROLL
    for (int d = 0; d < D; ++d) axes[d].add_indices(loaded.columns[d], none, cells);
  }
};

}  // namespace ogive::gpu
