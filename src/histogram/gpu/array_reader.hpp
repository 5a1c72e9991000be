#pragma once

// How a kernel reads an array whose dtype and strides are known only at run time. A warp takes a tile of
// consecutive samples, and each lane loads every 32nd of them into registers. So the loads are coalesced at
// any alignment, and each branch on the dtype or the layout is uniform and is shared by all of a lane's
// samples.

#include <cstddef>
#include <cstdint>

#include "histogram/gpu/streaming.hpp"
#include "numeric/floats.hpp"
#include "ogive/dtype.hpp"
#include "ogive/gpu/work_group.hpp"

// Marks a loop over a work-item's samples, which must be unrolled for them to stay in registers. For SPIR-V
// that is left to the device's own compiler, which would otherwise take many seconds for each kernel on a
// CPU.
#ifdef __SPIR__
#define OGIVE_EACH_SAMPLE
#else
#define OGIVE_EACH_SAMPLE OGIVE_UNROLL
#endif

namespace ogive::gpu {

/// The most samples in one launch, so that a sample's index in the launch fits a Quotient.
inline constexpr std::int64_t max_launch_samples = std::int64_t{1} << 29;

/// Computes (first + i) / divisor - first / divisor with one multiplication (Granlund and Montgomery).
struct Quotient {
  std::uint32_t bias;
  std::uint32_t multiplier;
  std::uint32_t shift;

  static Quotient by(std::int64_t divisor, std::int64_t first) {
    // A larger divisor gives only 0 or 1 within a launch, and so does this one with a suitable bias.
    const std::int64_t d = detail::clamp<std::int64_t>(divisor, 1, max_launch_samples);
    const std::int64_t until_next = divisor < 1 ? 1 : divisor - first % divisor;
    const int shift = detail::bit_width(d - 1);
    return {static_cast<std::uint32_t>(detail::greater<std::int64_t>(0, d - until_next)),
            static_cast<std::uint32_t>((((std::int64_t{1} << shift) - d) << 32) / d + 1),
            static_cast<std::uint32_t>(shift)};
  }

  OGIVE_PORTABLE std::uint32_t of(std::uint32_t i) const {
    const std::uint32_t n = i + bias;
    return (static_cast<std::uint32_t>(std::uint64_t{n} * multiplier >> 32U) + n) >> shift;
  }
};

/// Returns `value`, which the compiler then takes for a new one. That stops it from rearranging what is
/// computed from the value, such as by hoisting an index for each sample out of a loop, into too many
/// registers.
OGIVE_DEVICE std::uint32_t unhoisted(std::uint32_t value) {
#ifdef OGIVE_PTX
  asm volatile("" : "+r"(value));
#endif
  return value;
}

/// One work-item's samples in a tile: first, first + step, and so on. Indices count from the launch's start.
struct Tile {
  static constexpr std::uint32_t full_step = 32;

  std::uint32_t first;
  std::uint32_t step;
  std::uint32_t end;  ///< of the work-group's samples
  bool whole;         ///< whether the step is full, and all of the tile is in the launch and so can be read
};

/// The samples [begin, end), which `readers` work-groups read together by taking turns. This one is `reader`.
struct Share {
  std::uint32_t begin;
  std::uint32_t end;
  std::uint32_t launch_end;
  std::uint32_t reader = 0;
  std::uint32_t readers = 1;
};

/// A work-item's N samples in a turn of its work-group, which starts at `begin`.
template <int N, class Group>
OGIVE_DEVICE Tile tile_at(const Group& group, std::uint32_t begin, std::uint32_t end,
                          std::uint32_t launch_end) {
  const std::uint32_t step = detail::lesser(Tile::full_step, group.size());
  const std::uint32_t lane = group.item() & (step - 1);
  const std::uint32_t start = begin + (group.item() - lane) * N;
  return {start + lane, step, end, step == Tile::full_step && start + N * step <= launch_end};
}

/// Calls `visit(tile)` for a work-group's tiles of a share, with N samples for each work-item.
template <int N, class Group, class Visit>
OGIVE_DEVICE void for_each_tile(const Group& group, const Share& share, Visit visit) {
  const std::uint32_t turn = N * group.size();
  OGIVE_NO_UNROLL
  for (std::uint32_t begin = share.begin + share.reader * turn; begin < share.end;
       begin += share.readers * turn) {
    const Tile tile = tile_at<N>(group, begin, share.end, share.launch_end);
    if (tile.first < share.end) visit(tile);
    group.reconverge();  // lanes that stayed apart would load their next tiles apart
  }
}

/// An aligned array on the device. Sample i is at data + i * stride, plus a jump for each time that it has
/// passed the end of a row in one of the outer dimensions.
struct alignas(16) ArrayReader {
  static constexpr int max_jumps = 3;

  struct Jump {
    std::int64_t bytes;
    Quotient count;
  };

  const std::byte* data;
  std::uint32_t stride;  ///< one that is negative or too large is stored as a jump at every sample
  DType dtype;
  std::uint8_t width;
  std::uint8_t jump_count;
  bool contiguous;
  Jump jumps[max_jumps];

  OGIVE_DEVICE const std::byte* address(std::uint32_t index) const {
    const std::byte* at = data + std::uint64_t{stride} * index;
    OGIVE_NO_UNROLL
    for (int j = 0; j < jump_count; ++j) at += jumps[j].bytes * jumps[j].count.of(index);
    return at;
  }

  /// Loads a work-item's samples `from` to `from` + N - 1, extended with zeros. One past the tile's end gets
  /// some other sample. Bits is uint64_t for elements of 8 bytes, and uint32_t for the others.
  template <int N, class Bits>
  OGIVE_DEVICE void read(const Tile& tile, int from, Bits* bits) const {
    if (tile.whole && contiguous) {
      return with_stored_type<Bits>([&](auto stored) {
        const auto* first = reinterpret_cast<const decltype(stored)*>(data) + tile.first;
        OGIVE_EACH_SAMPLE
        for (int k = 0; k < N; ++k) bits[k] = load_element(first + (from + k) * Tile::full_step);
      });
    }
    const std::uint32_t lowest = unhoisted(tile.first) + from * Tile::full_step;
    const std::byte* at = data + std::uint64_t{stride} * lowest;
    bool in_one_row = tile.whole;
    OGIVE_NO_UNROLL
    for (int j = 0; j < jump_count; ++j) {
      const Jump jump = jumps[j];
      const std::uint32_t count = jump.count.of(lowest);
      at += jump.bytes * count;
      in_one_row = in_one_row && count == jump.count.of(lowest + (N - 1) * Tile::full_step);
    }
    if (!in_one_row) return read_across_rows<N>(tile, from, bits);
    const std::uint64_t step = std::uint64_t{stride} * Tile::full_step;
    with_stored_type<Bits>([&](auto stored) {
      OGIVE_EACH_SAMPLE
      for (int k = 0; k < N; ++k, at += step)
        bits[k] = load_strided(reinterpret_cast<const decltype(stored)*>(at));
    });
  }

  template <int N, class Bits>
  OGIVE_DEVICE void read_across_rows(const Tile& tile, int from, Bits* bits) const {
    constexpr int n = N < 4 ? N : 4;  // addresses at a time, to save registers
    OGIVE_EACH_SAMPLE
    for (int done = 0; done < N; done += n) {
      const std::uint32_t first = unhoisted(tile.first);
      std::uint32_t indices[n];
      const std::byte* addresses[n];
      OGIVE_EACH_SAMPLE
      for (int k = 0; k < n; ++k) {
        indices[k] = detail::lesser(first + (from + done + k) * tile.step, tile.end - 1);
        addresses[k] = data + std::uint64_t{stride} * indices[k];
      }
      OGIVE_NO_UNROLL
      for (int j = 0; j < jump_count; ++j) {
        const Jump jump = jumps[j];
        OGIVE_EACH_SAMPLE
        for (int k = 0; k < n; ++k) addresses[k] += jump.bytes * jump.count.of(indices[k]);
      }
      with_stored_type<Bits>([&](auto stored) {
        OGIVE_EACH_SAMPLE
        for (int k = 0; k < n; ++k)
          bits[done + k] = load_strided(reinterpret_cast<const decltype(stored)*>(addresses[k]));
      });
    }
  }

  template <class Bits, class Visit>
  OGIVE_DEVICE void with_stored_type(Visit visit) const {
    if (sizeof(Bits) == 8 || width == 4) return visit(Bits{});
    if (width == 2) return visit(std::uint16_t{});
    visit(std::uint8_t{});
  }

  /// Converts loaded 16-bit floats to the bits of float32. Other dtypes are left as they are.
  template <int N>
  OGIVE_DEVICE void widen_halves(std::uint32_t (&bits)[N]) const {
    const auto widen_all = [&](auto half) {
      OGIVE_EACH_SAMPLE
      for (std::uint32_t& word : bits)
        word =
            detail::bit_cast<std::uint32_t>(detail::widen(decltype(half){static_cast<std::uint16_t>(word)}));
    };
    if (dtype == DType::float16) widen_all(Float16{});
    if (dtype == DType::bfloat16) widen_all(BFloat16{});
  }

  /// Floats of 16 bits or more. Those of 8 are located as bytes.
  OGIVE_DEVICE bool holds_floats() const { return dtype >= DType::float16 && dtype <= DType::float64; }
};

}  // namespace ogive::gpu
