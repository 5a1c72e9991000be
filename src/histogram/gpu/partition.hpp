#pragma once

// Totals more cells than fit in shared memory, by radix partitioning. SortTiles sorts each tile of samples
// into buckets of cells. It writes each sample's place, which is its cell's 16-bit index within the bucket,
// and its weights. A second kernel then totals one bucket at a time in shared memory, so no sample needs a
// global atomic. Limited by the instructions and barriers of the sort, and by reading thresholds for samples
// near an edge.

#include <cstdint>

#include "histogram/gpu/cell_source.hpp"
#include "histogram/gpu/counters.hpp"

namespace ogive::gpu {

/// Assigns blocks of cells to buckets round-robin. That balances the buckets on smooth and sorted data, and a
/// bucket's totals are still added to the output in whole cache lines.
struct Buckets {
  static constexpr std::uint32_t block = 32;

  std::uint32_t bits;
  std::uint32_t places;  ///< cells in each bucket: whole blocks, and at most 2^16

  OGIVE_PORTABLE std::uint32_t count() const { return 1U << bits; }
  OGIVE_DEVICE std::uint32_t of(std::uint32_t cell) const { return cell / block & (count() - 1); }
  OGIVE_DEVICE std::uint32_t place(std::uint32_t cell) const {
    return (cell >> bits & ~(block - 1)) | cell % block;
  }
  OGIVE_DEVICE std::uint32_t cell(std::uint32_t bucket, std::uint32_t place) const {
    return (place & ~(block - 1)) << bits | bucket * block | place % block;
  }
};

/// The scratch between the two kernels. A position is an index into the sorted tiles, taken as one array.
struct SortedTiles {
  static constexpr std::uint32_t samples_per_item = 16;
  /// The samples whose places fill one load.
  static constexpr std::uint32_t pack = 8;

  /// The positions in one tile that belong to one bucket. It is never empty.
  struct alignas(8) Run {
    std::uint32_t begin;
    std::uint32_t length;

    OGIVE_DEVICE std::uint32_t first_pack() const { return begin / pack; }
    OGIVE_DEVICE std::uint32_t end_pack() const { return (begin + length + pack - 1) / pack; }
    OGIVE_DEVICE bool has(std::uint32_t position) const { return position - begin < length; }
  };

  struct alignas(8) BucketSize {
    std::uint32_t runs;
    std::uint32_t samples;
  };

  Buckets buckets;
  std::uint32_t tile_size;
  std::uint32_t capacity;  ///< in tiles
  Words* places;
  Run* runs;          ///< `capacity` for each bucket, in no particular order
  BucketSize* sizes;  ///< starts at zero
};

/// An array that is sorted along with the samples. Elements of under 4 bytes are extended with zeros.
struct Payload {
  ArrayReader from;
  Words* sorted;

  OGIVE_PORTABLE static std::uint32_t sorted_width(int width) { return width == 8 ? 8 : 4; }
};

/// A counting sort, in which a work-group takes one tile at a time. It has at least a work-item for each
/// bucket. Shared memory holds the tile's places, `copies` counters for each bucket and for the samples in no
/// cell, the tile's filled length, and the sorted tile of one payload.
template <bool Float64>
struct SortTiles {
  static constexpr std::uint32_t max_group_size = 512;
  static constexpr int groups_per_unit = 2;
  static constexpr int n = SortedTiles::samples_per_item;
  static constexpr std::uint32_t min_copies = 4;  ///< which fill one load

  CellSource source;
  std::uint32_t size;
  std::uint32_t copies;  ///< a power of two
  std::uint32_t payloads;
  std::uint32_t first_tile;
  SortedTiles sorted;

  OGIVE_PORTABLE static std::uint32_t payload_offset(std::uint32_t tile_size, std::uint32_t buckets,
                                                     std::uint32_t copies) {
    return 2 * tile_size + 4 * (buckets + 1) * copies + sizeof(Words);
  }

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    const Column* columns = source.prepare(group);
    clear_counters(group);
    OGIVE_NO_UNROLL
    for (std::uint32_t index = group.index(); index * sorted.tile_size < size; index += group.count())
      sort(group, columns, index);
  }

  template <class Group>
  OGIVE_DEVICE std::uint32_t* counters(const Group& group) const {
    return shared_array<std::uint32_t>(group, 2 * sorted.tile_size);
  }

  /// The counters of the samples in no cell start past the tile's end, so that those samples are not stored.
  template <class Group>
  OGIVE_DEVICE void clear_counters(const Group& group) const {
    const std::uint32_t used = sorted.buckets.count() * copies;
    for (std::uint32_t i = min_copies * group.item(); i < used + copies; i += min_copies * group.size()) {
      const std::uint32_t start = i < used ? 0 : sorted.tile_size;
      *reinterpret_cast<Words*>(counters(group) + i) = {{start, start, start, start}};
    }
  }

  /// No barrier follows the last stores, so that they overlap the next tile's loads.
  template <class Group>
  OGIVE_DEVICE void sort(const Group& group, const Column* columns, std::uint32_t index) const {
    const Buckets& buckets = sorted.buckets;
    // Barriers keep the warps in step, so no other warp would hide the latency of the payloads' loads.
    const std::uint32_t spread = unhoisted(index) * sorted.tile_size + n * group.item();
    OGIVE_NO_UNROLL
    for (std::uint32_t i = 0; spread < size && i < payloads; ++i)
      prefetch(source.extras<Payload>(columns)[i].from.address(spread));
    std::uint32_t cells[n];
    source.find<Float64, 16>(group, columns, tile_of(group, index), 0, cells);
    group.barrier();

    const std::uint32_t item = unhoisted(group.item());
    std::uint32_t* filled = counters(group) + (buckets.count() + 1) * copies;
    std::uint32_t* mine = counters(group) + (item & (copies - 1));
    if (item == 0) *filled = 0;
    std::uint32_t positions[n];
    OGIVE_EACH_SAMPLE
    for (int k = 0; k < n; ++k) {
      const std::uint32_t bucket =
          cells[k] != source.origin.pass_cells ? buckets.of(cells[k]) : buckets.count();
      cells[k] = bucket << 16U | (buckets.place(cells[k]) & 0xFFFFU);
      positions[k] = Group::add_shared(mine + bucket * copies, 1);
    }
    group.barrier();

    const std::uint32_t run = item < buckets.count() ? reserve_run(group, filled) : 0;
    group.barrier();

    OGIVE_EACH_SAMPLE
    for (int k = 0; k < n; ++k) positions[k] += mine[(cells[k] >> 16U) * copies];
    OGIVE_EACH_SAMPLE
    for (int k = 0; k < n; ++k) {
      if (positions[k] < sorted.tile_size)
        shared_array<std::uint16_t>(group)[positions[k]] = static_cast<std::uint16_t>(cells[k]);
    }
    const std::uint32_t start = (first_tile + index) * sorted.tile_size;
    const std::uint32_t packs = (*filled + SortedTiles::pack - 1) / SortedTiles::pack;
    OGIVE_NO_UNROLL
    for (std::uint32_t i = 0; i < payloads; ++i) {
      if (i > 0) group.barrier();
      const Payload& payload = source.extras<Payload>(columns)[i];
      payload.from.width == 8
          ? move<std::uint64_t>(group, payload, tile_of(group, index), positions, start, packs)
          : move<std::uint32_t>(group, payload, tile_of(group, index), positions, start, packs);
    }
    if (payloads == 0) group.barrier();

    const std::uint32_t length = run >> 16U;
    const std::uint32_t run_number = length != 0 ? Group::fetch_add_global(&sorted.sizes[item].runs, 1) : 0;
    write_out(group, shared_array<Words>(group), sorted.places + start / SortedTiles::pack, packs);
    clear_counters(group);
    if (length == 0) return;
    Group::fetch_add_global(&sorted.sizes[item].samples, length);
    sorted.runs[item * sorted.capacity + run_number] = {start + (run & 0xFFFFU), length};
  }

  template <class Group>
  OGIVE_DEVICE Tile tile_of(const Group& group, std::uint32_t index) const {
    return tile_at<n>(group, unhoisted(index) * sorted.tile_size, size, size);
  }

  /// Reserves the run of this work-item's bucket, and replaces each of the bucket's counters with the
  /// position of that copy's samples. Runs are reserved by an atomic, in any order, so no prefix sum over
  /// buckets is needed. Returns the length in the upper 16 bits, and the first position within the tile in
  /// the lower.
  template <class Group>
  OGIVE_DEVICE std::uint32_t reserve_run(const Group& group, std::uint32_t* filled) const {
    auto* row = reinterpret_cast<Words*>(counters(group) + group.item() * copies);
    const std::uint32_t loads = copies / min_copies;
    std::uint32_t length = 0;
    for (std::uint32_t i = 0; i < loads; ++i) {
      const Words counts = row[(i + group.item()) & (loads - 1)];  // each work-item starts in another bank
      length += counts.values[0] + counts.values[1] + counts.values[2] + counts.values[3];
    }
    const std::uint32_t begin = Group::add_shared(filled, length);
    std::uint32_t end = begin;
    for (std::uint32_t i = 0; i < loads; ++i) {
      Words counts = row[(i + group.item()) & (loads - 1)];
      OGIVE_UNROLL
      for (std::uint32_t& count : counts.values) {
        end += count;
        count = end - count;
      }
      row[(i + group.item()) & (loads - 1)] = counts;
    }
    return length << 16U | begin;
  }

  /// Sorts one payload's tile through shared memory.
  template <class Bits, class Group>
  OGIVE_DEVICE void move(const Group& group, const Payload& payload, const Tile& tile,
                         const std::uint32_t (&positions)[n], std::uint32_t start,
                         std::uint32_t packs) const {
    constexpr int step = 64 / sizeof(Bits);  // as many as there are registers for
    constexpr std::uint32_t loads_per_pack = SortedTiles::pack * sizeof(Bits) / sizeof(Words);
    auto* staged =
        shared_array<Bits>(group, payload_offset(sorted.tile_size, sorted.buckets.count(), copies));
    OGIVE_EACH_SAMPLE
    for (int done = 0; done < n; done += step) {
      Bits bits[step];
      payload.from.read<step>(tile, done, bits);
      OGIVE_EACH_SAMPLE
      for (int k = 0; k < step; ++k) {
        if (positions[done + k] < sorted.tile_size) staged[positions[done + k]] = bits[k];
      }
    }
    group.barrier();
    write_out(group, reinterpret_cast<const Words*>(staged),
              payload.sorted + start / SortedTiles::pack * loads_per_pack, packs * loads_per_pack);
  }

  template <class Group>
  static OGIVE_DEVICE void write_out(const Group& group, const Words* from, Words* to, std::uint32_t count) {
    for (std::uint32_t i = group.item(); i < count; i += group.size()) store_once(to + i, from[i]);
  }
};

/// Some of the runs of one bucket, which one work-group totals.
struct BucketShare {
  std::uint32_t bucket;
  const SortedTiles::Run* runs;
  std::uint32_t count;
  std::uint32_t mean_packs;

  /// Calls `visit(run, member, team_size)`. A team of work-items takes each run, with about `packs_per_item`
  /// each.
  template <class Group, class Visit>
  OGIVE_DEVICE void for_each_run(const Group& group, std::uint32_t packs_per_item, Visit visit) const {
    const int team_bits = detail::bit_width(detail::clamp(mean_packs / packs_per_item, 1U, group.size())) - 1;
    std::uint32_t i = group.item() >> team_bits;
    SortedTiles::Run next = runs[detail::lesser(i, count - 1)];
    OGIVE_NO_UNROLL
    while (i < count) {
      const SortedTiles::Run run = next;
      i += group.size() >> team_bits;
      next = runs[detail::lesser(i, count - 1)];
      visit(run, group.item() & ((1U << team_bits) - 1), 1U << team_bits);
    }
  }
};

/// Calls `visit(share)` for this work-group's shares. The work of all the buckets is cut into equal lengths,
/// so a hot bucket is split among several work-groups. Clearing and flushing a place costs as much as
/// `place_cost` samples.
template <class Group, class Visit>
OGIVE_DEVICE void for_each_share(const Group& group, const SortedTiles& sorted, std::uint32_t place_cost,
                                 Visit visit) {
  const auto fraction = [](std::uint32_t whole, std::uint32_t part, std::uint32_t parts) {
    return static_cast<std::uint32_t>(std::uint64_t{whole} * part / parts);
  };
  const auto work = [&](std::uint32_t bucket) {
    const std::uint32_t samples = sorted.sizes[bucket].samples;
    return samples == 0 ? 0 : samples + place_cost * sorted.buckets.places;
  };
  std::uint32_t all = 0;
  for (std::uint32_t bucket = 0; bucket < sorted.buckets.count(); ++bucket) all += work(bucket);
  const std::uint32_t low = fraction(all, group.index(), group.count());
  const std::uint32_t high = fraction(all, group.index() + 1, group.count());
  OGIVE_NO_UNROLL
  for (std::uint32_t bucket = 0, start = 0; start < high; start += work(bucket++)) {
    const std::uint32_t from = detail::greater(low, start);
    const std::uint32_t to = detail::lesser(high, start + work(bucket));
    if (from >= to) continue;
    const SortedTiles::BucketSize size = sorted.sizes[bucket];
    const std::uint32_t begin = fraction(size.runs, from - start, work(bucket));
    const std::uint32_t end = fraction(size.runs, to - start, work(bucket));
    if (begin < end) {
      visit(BucketShare{bucket, sorted.runs + bucket * sorted.capacity + begin, end - begin,
                        size.samples / size.runs / SortedTiles::pack + 1});
    }
  }
}

}  // namespace ogive::gpu
