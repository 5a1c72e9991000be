#pragma once

// The one source of cells (histogram/cells.hpp) for the kernels that count, sum, sort and digitize. It reads
// run-time descriptors of the job's columns and masks, and goes through them for each tile of samples
// (array_reader.hpp) while the cells stay in registers. So any mix of dtypes, strides, masks, flow bins and
// batches takes one pass. Limited by memory bandwidth, or for narrow samples by some 20 instructions each.

#include <cstdint>
#include <type_traits>

#include "histogram/cells.hpp"
#include "histogram/gpu/array_reader.hpp"
#include "histogram/gpu/count_slots.hpp"

namespace ogive::gpu {

/// Divides the `size` samples from `first` on among work-groups. A pass is one or more whole parts, which a
/// work-group totals before it flushes its shared memory.
struct GroupShares {
  std::int64_t first;
  std::uint32_t size;
  std::uint32_t share;  ///< the consecutive samples of each reader
  std::int64_t pass_size;
  /// If not 0, all the samples are in one pass, and this many readers take turns instead. Memory is faster
  /// when all the loads in flight are near each other.
  std::uint32_t turns;

  OGIVE_PORTABLE Share of(std::uint32_t reader) const {
    if (turns != 0) return {0, size, size, reader, turns};
    const auto begin =
        static_cast<std::uint32_t>(detail::lesser<std::uint64_t>(std::uint64_t{reader} * share, size));
    return {begin, begin + detail::lesser(share, size - begin), size};
  }

  /// Calls `visit(pass, share)` for each pass that a reader has a share of.
  template <class Visit>
  OGIVE_DEVICE void for_each_pass(std::uint32_t reader, Visit visit) const {
    Share rest = of(reader);
    for (auto pass = static_cast<std::uint32_t>((first + rest.begin) / pass_size); rest.begin < rest.end;
         ++pass) {
      const auto end =
          static_cast<std::uint32_t>(detail::lesser<std::int64_t>(rest.end, (pass + 1) * pass_size - first));
      visit(pass, Share{rest.begin, end, size, rest.reader, rest.readers});
      rest.begin = end;
    }
  }
};

/// Divides the indices of a work-item's samples by one number. Only the first needs a Quotient: the others
/// are so near it that a single multiplication is exact.
struct TileDivider {
  static constexpr std::uint32_t max_near_divisor = 1U << 14U;

  Quotient whole;
  std::uint32_t divisor;
  std::uint32_t near_divisor;  ///< a larger divisor is passed at most once in a tile, as this one is
  std::uint32_t near_multiplier;

  static TileDivider by(std::int64_t divisor, std::int64_t first) {
    const auto full = static_cast<std::uint32_t>(detail::clamp<std::int64_t>(divisor, 1, max_launch_samples));
    const std::uint32_t near = detail::lesser(full, max_near_divisor);
    return {Quotient::by(divisor, first), full, near, detail::ceil_div(1U << 31U, near)};
  }

  /// Calls `visit(k, quotient, remainder)` for each of N samples, with the quotient as Quotient gives it.
  template <int N, class Visit>
  OGIVE_DEVICE void for_each(const Tile& tile, Visit visit) const {
    const std::uint32_t first = unhoisted(tile.first);
    const std::uint32_t quotient = whole.of(first);
    const std::uint32_t remainder = whole.bias + first - quotient * divisor;
    const std::uint32_t start = 2 * (remainder - detail::lesser(remainder, divisor - near_divisor));
    OGIVE_EACH_SAMPLE
    for (int k = 0; k < N; ++k) {
      const auto passed =
          static_cast<std::uint32_t>(std::uint64_t{start + 2 * k * tile.step} * near_multiplier >> 32U);
      visit(k, quotient + passed, remainder + k * tile.step - passed * divisor);
    }
  }
};

/// The first cell of each sample's histogram. Cells are numbered within their pass.
struct CellOrigin {
  std::uint32_t pass_cells;  ///< which is also the cell `none`
  std::uint32_t channel_cells;
  TileDivider pixel;
  std::uint32_t part_cells;  ///< 0 if a pass has one part
  std::uint32_t first_part_cell;
  TileDivider part;

  template <int N>
  OGIVE_DEVICE void find(const Tile& tile, std::uint32_t pass, std::uint32_t (&cells)[N]) const {
    OGIVE_EACH_SAMPLE
    for (std::uint32_t& cell : cells) cell = 0;
    if (part_cells != 0) {
      const std::uint32_t before = first_part_cell - pass * pass_cells;
      part.for_each<N>(
          tile, [&](int k, std::uint32_t number, std::uint32_t) { cells[k] = before + number * part_cells; });
    }
    if (pixel.divisor > 1)
      pixel.for_each<N>(
          tile, [&](int k, std::uint32_t, std::uint32_t channel) { cells[k] += channel * channel_cells; });
  }
};

/// The cell of a sample that is left out, until CellSource::find ends. Adding indices cannot overflow it.
inline constexpr std::uint32_t no_cell = 1U << 31U;
/// The fewest samples that a work-item loads together, and the most if they have 8 bytes.
inline constexpr int samples_per_step = 8;

/// DPC++ needs more of an NVIDIA GPU's registers than nvcc does for the same code.
#if defined(OGIVE_PTX) && defined(__SYCL_DEVICE_ONLY__)
inline constexpr bool short_of_registers = true;
#else
inline constexpr bool short_of_registers = false;
#endif

/// One coordinate of the samples, and its axis.
struct Column {
  ArrayReader samples;
  detail::IndexRule rule;
  SharedCopy cached_guide;
  const std::uint32_t* guide;
  const std::uint32_t* recoding;  ///< BinPlan::recoding, or null
  const std::uint64_t* fitted;    ///< if not null, a Locator that a kernel has made, which replaces `locator`
  /// A Locator for the samples' type, as words: a kernel that names double cannot run on every device.
  std::uint64_t locator[sizeof(detail::Locator<double>) / sizeof(std::uint64_t)];
  std::uint32_t locator_words;

  /// Adds this axis's index to each cell.
  template <bool Float64, int Bytes, class Group, int N>
  OGIVE_DEVICE void add_indices(const Group& group, const Tile& tile, std::uint32_t (&cells)[N]) const {
    constexpr int n = samples_per_step;
    if (samples.width == 8) {
      OGIVE_EACH_SAMPLE
      for (int k = 0; k < N; k += n) {
        std::uint64_t bits[n];
        samples.read<n>(tile, k, bits);
        if (samples.holds_floats()) {
          if constexpr (Float64) locate_all<double, Bytes>(group, bits, cells + k);
        } else {
          locate_all<std::uint64_t, Bytes>(group, bits, cells + k);
        }
      }
      return;
    }
    std::uint32_t bits[N];
    samples.read<N>(tile, 0, bits);
    if (samples.holds_floats()) {
      samples.widen_halves(bits);
      locate_all<float, Bytes>(group, bits, cells);
    } else {
      locate_all<std::uint32_t, Bytes>(group, bits, cells);
    }
  }

  template <class Value, int Bytes, class Group, int N>
  OGIVE_DEVICE void locate_all(const Group& group, const detail::BitsOf<Value> (&bits)[N],
                               std::uint32_t* cells) const {
    constexpr int n = Bytes / sizeof(Value);
    OGIVE_EACH_SAMPLE
    for (int k = 0; k < N; k += n) locate<Value, n>(group, bits + k, cells + k);
  }

  /// Locator::slot and IndexRule::add for n samples, with each branch taken once for all of them.
  template <class Value, int n, class Group>
  OGIVE_DEVICE void locate(const Group& group, const detail::BitsOf<Value>* bits,
                           std::uint32_t* cells) const {
    using detail::Method;
    const auto& axis = *reinterpret_cast<const detail::Locator<Value>*>(locator);
    const auto value = [&](int k) { return detail::bit_cast<Value>(bits[k]); };
    std::uint32_t guesses[n];
    if (axis.method == Method::guided_by_key || axis.unit_steps) {
      OGIVE_EACH_SAMPLE
      for (int k = 0; k < n; ++k) guesses[k] = axis.key_position(value(k));
    } else {
      OGIVE_EACH_SAMPLE
      for (int k = 0; k < n; ++k) guesses[k] = axis.scaled_position(value(k));
    }
    if (axis.method != Method::even) {
      const std::uint32_t* table = cached_guide.or_else(group, guide);
      OGIVE_EACH_SAMPLE
      for (std::uint32_t& guess : guesses) guess += table[guess >> axis.guide_shift];
    }
    if (!axis.unit_steps) {
      std::int32_t least = INT32_MAX;
      OGIVE_EACH_SAMPLE
      for (const std::uint32_t guess : guesses)
        least = detail::lesser(least, static_cast<std::int32_t>(guess & axis.uncertain_mask));
      if (least < axis.uncertain_band) {
        constexpr int together = short_of_registers ? 2 : n;
        OGIVE_EACH_SAMPLE
        for (int k = 0; k < n; k += together) {
          resolve<together>(axis, bits + k, guesses + k, least < 0);
          if constexpr (short_of_registers)
            asm volatile("" ::: "memory");  // or the pairs would be interleaved
        }
      } else {
        OGIVE_EACH_SAMPLE
        for (std::uint32_t& guess : guesses) guess >>= axis.fraction_bits;
      }
    }
    if (const std::uint32_t* table = std::is_integral_v<Value> ? recoding : nullptr) {
      OGIVE_EACH_SAMPLE
      for (std::uint32_t& slot : guesses) slot = table[slot];
    }
    const detail::IndexRule indices = rule;
    if (indices.marks_nan) {
      OGIVE_EACH_SAMPLE
      for (int k = 0; k < n; ++k) guesses[k] = indices.with_nan(value(k), guesses[k]);
    }
    OGIVE_EACH_SAMPLE
    for (int k = 0; k < n; ++k) {
      const std::uint32_t index = indices.index(guesses[k]);
      cells[k] = index < indices.extent ? cells[k] + index * indices.stride : no_cell;
    }
  }

  /// Replaces guesses with slots, as Locator::resolve does, but with all the loads of thresholds in flight at
  /// once.
  template <int N, class Value>
  static OGIVE_DEVICE void resolve(const detail::Locator<Value>& axis, const detail::BitsOf<Value>* bits,
                                   std::uint32_t* guesses, bool any_crowded) {
    constexpr std::uint32_t crowded = detail::Locator<Value>::crowded;
    const auto key = [&](int k) { return axis.key(detail::bit_cast<Value>(bits[k])); };
    OGIVE_EACH_SAMPLE
    for (int k = 0; k < N; ++k) {
      const std::uint32_t slot = (guesses[k] & ~crowded) >> axis.fraction_bits;
      // The first threshold is 0, so loading it does the same as skipping the load, with no branch.
      const auto threshold = short_of_registers
                                 ? axis.thresholds[axis.is_uncertain(unhoisted(guesses[k])) ? slot : 0]
                             : axis.is_uncertain(guesses[k]) ? axis.thresholds[slot]
                                                             : 0;
      guesses[k] = (guesses[k] & crowded) | (slot - (key(k) < threshold ? 1 : 0));
    }
    if (!any_crowded) return;
    OGIVE_EACH_SAMPLE
    for (int k = 0; k < N; ++k) {
      if ((guesses[k] & crowded) != 0) guesses[k] = axis.search_down(key(k), guesses[k] ^ crowded);
    }
  }
};

struct MaskColumn {
  ArrayReader flags;
  bool keeps;

  template <int N>
  OGIVE_DEVICE void apply(const Tile& tile, std::uint32_t (&cells)[N]) const {
    std::uint32_t found[N];
    flags.read<N>(tile, 0, found);
    const bool wanted = keeps;
    OGIVE_EACH_SAMPLE
    for (int k = 0; k < N; ++k) cells[k] = (found[k] != 0) == wanted ? cells[k] : no_cell;
  }
};

/// As many bytes of descriptors as fit among a kernel's arguments on every GPU.
struct DescriptorWords {
  static constexpr std::uint32_t capacity = 208;

  std::uint64_t words[capacity];

  /// Copies the first `count` words. Every work-item of the group must call it.
  template <class Group>
  OGIVE_DEVICE void copy_to(const Group& group, std::uint64_t* to, std::uint32_t count) const {
    for (std::uint32_t i = group.item(); i < count; i += group.size()) to[i] = words[i];
  }
};

/// A kernel's argument. The descriptors are the Columns, then the MaskColumns, then any of the kernel's own.
struct CellSource {
  CellOrigin origin;
  std::uint32_t column_count;
  std::uint32_t mask_count;
  SharedCopy cached;            ///< where the descriptors go in shared memory
  const std::uint64_t* stored;  ///< the descriptors in global memory, if they are too many for `passed`
  DescriptorWords passed;

  /// Fills this source's part of shared memory, and returns the descriptors. Ends with a barrier.
  template <class Group>
  OGIVE_DEVICE const Column* prepare(const Group& group) const {
    auto* words = shared_array<std::uint64_t>(group, cached.offset);
    if (stored != nullptr) {
      for (std::uint32_t i = group.item(); i < cached.count; i += group.size()) words[i] = stored[i];
    } else {
      passed.copy_to(group, words, cached.count);
    }
    group.barrier();
    auto* columns = reinterpret_cast<Column*>(words);
    OGIVE_NO_UNROLL
    for (Column* column = columns; column < columns + column_count; ++column) {
      column->cached_guide.of(group, column->guide);
      for (std::uint32_t i = group.item(); column->fitted != nullptr && i < column->locator_words;
           i += group.size())
        column->locator[i] = column->fitted[i];
    }
    group.barrier();
    return columns;
  }

  /// Whether every sample is in cell 0.
  OGIVE_DEVICE bool has_one_cell() const { return column_count + mask_count == 0 && origin.pass_cells == 1; }

  OGIVE_DEVICE const MaskColumn* masks(const Column* columns) const {
    return reinterpret_cast<const MaskColumn*>(columns + column_count);
  }

  template <class Descriptor>
  OGIVE_DEVICE const Descriptor* extras(const Column* columns) const {
    return reinterpret_cast<const Descriptor*>(masks(columns) + mask_count);
  }

  /// Sets the cell to `no_cell` for each sample that is masked or past the tile's end.
  template <int N>
  OGIVE_DEVICE void select(const Column* columns, const Tile& tile, std::uint32_t (&cells)[N]) const {
    OGIVE_NO_UNROLL
    for (std::uint32_t i = 0; i < mask_count; ++i) masks(columns)[i].apply(tile, cells);
    if (tile.first + (N - 1) * tile.step < tile.end) return;
    const std::uint32_t first = unhoisted(tile.first);
    OGIVE_EACH_SAMPLE
    for (int k = 0; k < N; ++k) cells[k] = first + k * tile.step < tile.end ? cells[k] : no_cell;
  }

  /// The cells of a work-item's samples. A sample in no cell gets `none` + `spare`. Without Float64, no
  /// column may be float64. Samples are located so many Bytes at a time: more take fewer branches, but more
  /// registers.
  template <bool Float64, int Bytes = 32, class Group, int N>
  OGIVE_DEVICE void find(const Group& group, const Column* columns, const Tile& tile, std::uint32_t pass,
                         std::uint32_t (&cells)[N], std::uint32_t spare = 0) const {
    origin.find(tile, pass, cells);
    OGIVE_NO_UNROLL
    for (std::uint32_t i = 0; i < column_count; ++i)
      columns[i].add_indices<Float64, Bytes>(group, tile, cells);
    select(columns, tile, cells);
    OGIVE_EACH_SAMPLE
    for (std::uint32_t& cell : cells) cell = detail::lesser(cell, origin.pass_cells + spare);
  }
};

/// Calls `visit(k, four)` for each run of four cells, the number that the counters take at a time.
template <int N, class Visit>
OGIVE_DEVICE void for_each_four(const std::uint32_t (&cells)[N], Visit visit) {
  OGIVE_EACH_SAMPLE
  for (int k = 0; k < N; k += 4) {
    const std::uint32_t four[4] = {cells[k], cells[k + 1], cells[k + 2], cells[k + 3]};
    visit(k, four);
  }
}

}  // namespace ogive::gpu
