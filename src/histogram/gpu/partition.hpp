#pragma once

// Counts more cells than fit in shared memory, by radix partitioning. SortTiles sorts each tile of samples
// into buckets of cells, and writes each sample's place: its cell's 16-bit index within the bucket.
// CountBuckets then counts one bucket at a time in shared memory, so no sample needs a global atomic. Limited
// by memory bandwidth (4 extra bytes a sample), and by reading thresholds for samples near an edge.

#include <cstdint>

#include "histogram/gpu/cell_source.hpp"
#include "histogram/gpu/counters.hpp"

namespace ogive::gpu {

/// Assigns blocks of cells to buckets round-robin. That balances the buckets on smooth and sorted data, and a
/// bucket's counts are still added to the output in whole cache lines.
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

/// The scratch between the two kernels.
struct SortedTiles {
  static constexpr std::uint32_t samples_per_item = 16;
  static constexpr std::uint32_t places_per_load = 8;

  /// The range of a sorted tile that belongs to one bucket.
  struct alignas(4) Run {
    std::uint16_t begin;
    std::uint16_t end;
  };

  Buckets buckets;
  std::uint32_t tile_size;
  std::uint32_t capacity;  ///< in tiles
  Words* loads;
  Run* runs;
  std::uint64_t* totals;  ///< the samples in each bucket; starts at zero

  OGIVE_DEVICE Words* tile(std::uint32_t index) const {
    return loads + index * (tile_size / places_per_load);
  }
  OGIVE_DEVICE Run& run(std::uint32_t bucket, std::uint32_t index) const {
    return runs[bucket * capacity + index];
  }
};

/// A counting sort, in which a work-group takes one tile at a time. Shared memory holds the sorted tile,
/// `copies` counters for each bucket, and the tile's filled length.
template <bool Float64>
struct SortTiles {
  static constexpr std::uint32_t max_group_size = 512;
  static constexpr int groups_per_unit = 2;
  static constexpr int n = SortedTiles::samples_per_item;

  CellSource source;
  std::uint32_t size;
  std::uint32_t copies;  ///< a power of two
  std::uint32_t first_tile;
  SortedTiles sorted;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    const Column* columns = source.prepare(group);
    OGIVE_NO_UNROLL
    for (std::uint32_t index = group.index(); index * sorted.tile_size < size; index += group.count()) {
      sort(group, columns, index);
      group.barrier();
    }
  }

  template <class Group>
  OGIVE_DEVICE void sort(const Group& group, const Column* columns, std::uint32_t index) const {
    const Buckets& buckets = sorted.buckets;
    auto* counters = shared_array<std::uint32_t>(group, 2 * sorted.tile_size);
    std::uint32_t* filled = counters + buckets.count() * copies;
    std::uint32_t* mine = counters + (group.item() & (copies - 1));
    fill_shared(group, counters, buckets.count() * copies + 1, 0);
    std::uint32_t cells[n];
    const Tile tile = tile_at<n>(group, index * sorted.tile_size, size);
    source.find<Float64>(group, columns, tile, 0, cells);
    group.barrier();

    std::uint32_t ranks[n];
    for_each_counted(cells, [&](std::uint32_t cell, int k) {
      ranks[k] = Group::add_shared(mine + buckets.of(cell) * copies, 1);
    });
    group.barrier();
    for (std::uint32_t bucket = group.item(); bucket < buckets.count(); bucket += group.size())
      place_run<Group>(index, bucket, counters + bucket * copies, filled);
    group.barrier();
    for_each_counted(cells, [&](std::uint32_t cell, int k) {
      shared_array<std::uint16_t>(group)[mine[buckets.of(cell) * copies] + ranks[k]] =
          static_cast<std::uint16_t>(buckets.place(cell));
    });
    group.barrier();

    Words* written = sorted.tile(first_tile + index);
    for (std::uint32_t i = group.item(); i * SortedTiles::places_per_load < *filled; i += group.size())
      store_once(written + i, shared_array<Words>(group)[i]);
  }

  template <class Visit>
  OGIVE_DEVICE void for_each_counted(const std::uint32_t (&cells)[n], Visit visit) const {
    OGIVE_UNROLL
    for (int k = 0; k < n; ++k) {
      if (cells[k] != source.origin.pass_cells) visit(cells[k], k);
    }
  }

  /// Reserves a bucket's run in the tile, and replaces each of the bucket's counters with the offset of that
  /// copy's samples. Runs are reserved by an atomic, in any order, so no prefix sum over buckets is needed.
  template <class Group>
  OGIVE_DEVICE void place_run(std::uint32_t index, std::uint32_t bucket, std::uint32_t* row,
                              std::uint32_t* filled) const {
    std::uint32_t length = 0;
    for (std::uint32_t k = 0; k < copies; ++k) length += row[(k + bucket) & (copies - 1)];
    const std::uint32_t begin = Group::add_shared(filled, length);
    std::uint32_t end = begin;
    for (std::uint32_t k = 0; k < copies; ++k) {
      std::uint32_t& counter = row[(k + bucket) & (copies - 1)];
      end += counter;
      counter = end - counter;
    }
    sorted.run(bucket, first_tile + index) = {static_cast<std::uint16_t>(begin),
                                              static_cast<std::uint16_t>(end)};
    if (length != 0) Group::add_global(sorted.totals + bucket, length);
  }
};

/// Counts the sorted tiles, with a counter for each place in shared memory. The work of all the buckets is
/// cut into equal shares, one for each work-group, so a hot bucket is split among several.
struct CountBuckets {
  static constexpr std::uint32_t max_group_size = 1024;
  static constexpr std::uint32_t depth = 4;

  SortedTiles sorted;
  std::uint32_t tiles;
  std::uint32_t team_size;  ///< the work-items that read one run together: a power of two
  std::uint64_t* counts;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    // Clearing and flushing a counter costs about as much as counting a sample.
    const auto work = [&](std::uint32_t bucket) {
      const auto total = static_cast<std::uint32_t>(sorted.totals[bucket]);
      return total == 0 ? 0 : total + sorted.buckets.places;
    };
    std::uint32_t all = 0;
    for (std::uint32_t bucket = 0; bucket < sorted.buckets.count(); ++bucket) all += work(bucket);
    const std::uint32_t low = share(all, group.index(), group.count());
    const std::uint32_t high = share(all, group.index() + 1, group.count());
    for (std::uint32_t bucket = 0, start = 0; start < high; start += work(bucket++)) {
      const std::uint32_t from = detail::greater(low, start);
      const std::uint32_t to = detail::lesser(high, start + work(bucket));
      if (from < to)
        count(group, bucket, share(tiles, from - start, work(bucket)),
              share(tiles, to - start, work(bucket)));
    }
  }

  static OGIVE_DEVICE std::uint32_t share(std::uint32_t whole, std::uint32_t part, std::uint32_t parts) {
    return static_cast<std::uint32_t>(std::uint64_t{whole} * part / parts);
  }

  template <class Group>
  OGIVE_DEVICE void count(const Group& group, std::uint32_t bucket, std::uint32_t first_tile,
                          std::uint32_t end_tile) const {
    auto* counters = shared_array<std::uint32_t>(group);
    fill_shared(group, counters, sorted.buckets.places, 0);
    group.barrier();
    // Teams take consecutive tiles, not strided ones, because sorted data revisits a bucket periodically.
    const std::uint32_t team = group.item() / team_size;
    const std::uint32_t teams = group.size() / team_size;
    const std::uint32_t end = first_tile + share(end_tile - first_tile, team + 1, teams);
    for (std::uint32_t tile = first_tile + share(end_tile - first_tile, team, teams); tile < end; ++tile)
      count_run<Group>(sorted.tile(tile), sorted.run(bucket, tile), group.item() % team_size, counters);
    group.barrier();
    for (std::uint32_t place = group.item(); place < sorted.buckets.places; place += group.size()) {
      if (counters[place] != 0)
        Group::add_global(counts + sorted.buckets.cell(bucket, place), counters[place]);
    }
    group.barrier();
  }

  template <class Group>
  OGIVE_DEVICE void count_run(const Words* tile, SortedTiles::Run run, std::uint32_t member,
                              std::uint32_t* counters) const {
    constexpr std::uint32_t n = SortedTiles::places_per_load;
    const std::uint32_t length = run.end - run.begin;
    const std::uint32_t end = length == 0 ? 0 : detail::ceil_div<std::uint32_t>(run.end, n);
    OGIVE_NO_UNROLL
    for (std::uint32_t i = run.begin / n + member; i < end; i += depth * team_size) {
      Words loaded[depth];
      OGIVE_UNROLL
      for (std::uint32_t k = 0; k < depth; ++k)
        loaded[k] = load_once(tile + detail::lesser(i + k * team_size, end - 1));
      OGIVE_UNROLL
      for (std::uint32_t k = 0; k < depth; ++k) {
        if (i + k * team_size >= end) break;
        const auto places = unpack<std::uint16_t>(loaded[k]);
        OGIVE_UNROLL
        for (std::uint32_t j = 0; j < n; ++j) {
          if ((i + k * team_size) * n + j - run.begin < length)
            Group::add_shared(counters + places.values[j], 1);
        }
      }
    }
  }
};

}  // namespace ogive::gpu
