#pragma once

// The three kinds of counters that a work-group can use. `windows()` is the number of work-groups that read
// the same samples, each counting its own subset (window) of the cells. Each work-item makes an Accumulator:
//   Accumulator(group, counters, totals)  clears shared memory; a barrier must follow
//   add(cells)                            counts the samples of one load
//   finish()                              flushes the counters to `totals.add<Group>(cell, n)`
// A launch has at most 2^31 samples, so 32 bits hold any count.

#include <cstdint>

#include "ogive/gpu/work_group.hpp"

namespace ogive::gpu {

template <class Group>
OGIVE_DEVICE void fill_shared(const Group& group, std::uint32_t* words, std::uint32_t count,
                              std::uint32_t value) {
  for (std::uint32_t i = group.item(); i < count; i += group.size()) words[i] = value;
}

/// The output for one pass.
struct PassTotals {
  std::uint64_t* counts;
  std::uint32_t cells;
  bool overwrite;  ///< set if this work-group alone counts the pass, and the output has not been cleared

  OGIVE_DEVICE bool needs_zeros() const { return overwrite; }
  OGIVE_DEVICE bool wants(std::uint32_t cell) const { return cell < cells; }

  template <class Group>
  OGIVE_DEVICE void add(std::uint32_t cell, std::uint64_t n) const {
    if (!wants(cell)) return;
    if (overwrite) {
      counts[cell] = n;
    } else {
      Group::add_global(counts + cell, n);
    }
  }
};

/// Privatised 32-bit counters in shared memory, with the copies of a cell adjacent. With 32 copies each lane
/// of a warp has its own bank, so no data can cause a bank conflict.
struct SharedCounters {
  std::uint32_t cells;
  std::uint32_t copies;  ///< a power of two

  OGIVE_PORTABLE std::uint32_t windows() const { return 1; }

  template <class Group, class Totals>
  struct Accumulator {
    OGIVE_DEVICE Accumulator(const Group& work_group, const SharedCounters& where, const Totals& sums)
        : group(work_group),
          layout(where),
          totals(sums),
          mine(shared_array<std::uint32_t>(group) + (group.item() & (layout.copies - 1))) {
      fill_shared(group, shared_array<std::uint32_t>(group), layout.cells * layout.copies, 0);
    }

    template <int N>
    OGIVE_DEVICE void add(const std::uint32_t (&found)[N]) {
      OGIVE_UNROLL
      for (const std::uint32_t cell : found) Group::add_shared(mine + cell * layout.copies, 1);
    }

    OGIVE_DEVICE void finish() {
      group.barrier();
      for (std::uint32_t cell = group.item(); cell < layout.cells; cell += group.size()) {
        const std::uint32_t* row = shared_array<std::uint32_t>(group) + cell * layout.copies;
        std::uint32_t sum = 0;
        for (std::uint32_t k = 0; k < layout.copies; ++k) sum += row[(k + cell) & (layout.copies - 1)];
        if (sum != 0 || totals.needs_zeros()) totals.template add<Group>(cell, sum);
      }
    }

    const Group& group;
    const SharedCounters& layout;
    const Totals& totals;
    std::uint32_t* mine;
  };
};

template <int N>
OGIVE_DEVICE bool all_equal(const std::uint32_t (&cells)[N]) {
  std::uint32_t differing = 0;
  OGIVE_UNROLL
  for (const std::uint32_t cell : cells) differing |= cell ^ cells[0];
  return differing == 0;
}

OGIVE_DEVICE std::uint32_t hash_cell(std::uint32_t cell) {
  return cell * 0x9E3779B1U >> 16U;
}

/// Global atomics, behind a small hash table in shared memory. The first cell to claim an entry is counted
/// there: hot cells tend to come early, and atomics on one global address are about 80 times slower.
struct GlobalCounters {
  std::uint32_t entries;  ///< a power of two; each takes 8 bytes

  OGIVE_PORTABLE std::uint32_t windows() const { return 1; }

  template <class Group, class Totals>
  struct Accumulator {
    static constexpr std::uint32_t empty = ~0U;

    OGIVE_DEVICE Accumulator(const Group& work_group, const GlobalCounters& where, const Totals& sums)
        : group(work_group),
          totals(sums),
          entries(where.entries),
          owners(shared_array<std::uint32_t>(group)),
          counts(owners + entries) {
      fill_shared(group, owners, entries, empty);
      fill_shared(group, counts, entries, 0);
    }

    /// Adds once if all the cells are equal, as in sorted or constant data, where atomics would serialise.
    template <int N>
    OGIVE_DEVICE void add(const std::uint32_t (&found)[N]) {
      const bool equal = all_equal(found);
      add(found[0], equal ? N : 1);
      if (equal) return;
      OGIVE_UNROLL
      for (int i = 1; i < N; ++i) add(found[i], 1);
    }

    OGIVE_DEVICE void add(std::uint32_t cell, std::uint32_t n) {
      if (!totals.wants(cell)) return;
      const std::uint32_t entry = hash_cell(cell) & (entries - 1);
      const std::uint32_t owner = Group::cas_shared(owners + entry, empty, cell);
      if (owner == cell || owner == empty) {
        Group::add_shared(counts + entry, n);
      } else {
        totals.template add<Group>(cell, n);
      }
    }

    OGIVE_DEVICE void finish() {
      group.barrier();
      for (std::uint32_t entry = group.item(); entry < entries; entry += group.size()) {
        if (counts[entry] != 0) totals.template add<Group>(owners[entry], counts[entry]);
      }
    }

    const Group& group;
    const Totals& totals;
    std::uint32_t entries;
    std::uint32_t* owners;
    std::uint32_t* counts;
  };
};

/// 16-bit counters in shared memory, two to a word. With two windows, one has the even cells and one the odd,
/// which balances any smooth distribution. The work-item whose addition overflows a counter corrects the
/// totals, both for that cell and for the carry into the word's other counter, so no count is lost.
struct PackedCounters {
  std::uint32_t window_cells;  ///< even
  std::uint32_t window_count;  ///< 1 or 2

  OGIVE_PORTABLE std::uint32_t windows() const { return window_count; }

  template <class Group, class Totals>
  struct Accumulator {
    OGIVE_DEVICE Accumulator(const Group& work_group, const PackedCounters& where, const Totals& sums)
        : group(work_group), layout(where), totals(sums), window(group.index() % where.window_count) {
      fill_shared(group, shared_array<std::uint32_t>(group), layout.window_cells / 2, 0);
    }

    template <int N>
    OGIVE_DEVICE void add(const std::uint32_t (&found)[N]) {
      if (layout.window_count == 1) {
        add_among<1>(found);
      } else {
        add_among<2>(found);
      }
    }

    template <std::uint32_t Windows, int N>
    OGIVE_DEVICE void add_among(const std::uint32_t (&found)[N]) const {
      if (all_equal(found)) {
        add_each<Windows, 1>(found, N);
      } else {
        add_each<Windows, N>(found, 1);
      }
    }

    /// Issues all the atomics before using any result, so that their latencies overlap.
    template <std::uint32_t Windows, int N>
    OGIVE_DEVICE void add_each(const std::uint32_t* found, std::uint32_t n) const {
      std::uint32_t olds[N];
      OGIVE_UNROLL
      for (int k = 0; k < N; ++k) {
        const std::uint32_t at = found[k] / Windows;
        olds[k] = 0;
        if (Windows == 1 || found[k] % Windows == window)
          olds[k] = Group::add_shared(shared_array<std::uint32_t>(group) + at / 2, n << (at % 2 * 16));
      }
      std::uint32_t any = 0;
      OGIVE_UNROLL
      for (const std::uint32_t old : olds) any |= old;
      if ((any & 0x80008000U) == 0) return;  // no counter is half full
      OGIVE_UNROLL
      for (int k = 0; k < N; ++k) {
        const std::uint32_t half = found[k] / Windows % 2;
        if (((olds[k] >> (16 * half)) & 0xFFFFU) + n <= 0xFFFFU) continue;
        totals.template add<Group>(found[k], 0x10000);
        if (half == 0)
          totals.template add<Group>(found[k] + Windows,
                                     olds[k] >> 16U == 0xFFFFU ? 0xFFFF : ~std::uint64_t{0});
      }
    }

    OGIVE_DEVICE void finish() {
      group.barrier();
      for (std::uint32_t at = group.item(); at < layout.window_cells; at += group.size()) {
        const std::uint32_t count = (shared_array<std::uint32_t>(group)[at / 2] >> (at % 2 * 16)) & 0xFFFFU;
        if (count != 0) totals.template add<Group>(at * layout.window_count + window, count);
      }
    }

    const Group& group;
    const PackedCounters& layout;
    const Totals& totals;
    std::uint32_t window;
  };
};

}  // namespace ogive::gpu
