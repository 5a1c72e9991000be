#pragma once

// Exact weighted sums (numeric/exact_sum.hpp) with 32-bit atomics. For each cell, a work-group keeps a window
// of a few limbs in shared memory, placed to cover a subsample of its weights. An atomic addition returns the
// old word, so the work-item that overflows a word knows what to carry into the next. Anything outside the
// window goes to the global limbs, which cover every weight, so the window affects the speed and never the
// result. Limited by memory bandwidth and by two or three shared-memory atomics for each weight.

#include <cstdint>

#include "histogram/gpu/cell_source.hpp"
#include "histogram/gpu/counters.hpp"
#include "numeric/exact_sum.hpp"

namespace ogive::gpu {

/// The global 64-bit limbs of a range of cells. A place is an index into a row: cell - first_cell. One launch
/// adds less than 2^62 to a limb.
struct LimbTotals {
  static constexpr std::int64_t max_samples_between_carries = std::int64_t{1} << 30;

  std::uint64_t* limbs;     ///< a row of `cells` for each limb
  std::uint32_t* specials;  ///< Special flags by place; null for counts
  int first_limb;
  int limb_count;
  std::uint32_t first_cell;
  std::uint32_t cells;

  OGIVE_PORTABLE std::uint64_t& at(int row, std::int64_t place) const {
    return limbs[std::int64_t{row} * cells + place];
  }

  /// Adds `low` units of a limb and `high` units of the next, in signed 32-bit pieces. It has no
  /// data-dependent loop, after which a warp would not reconverge. A piece that has no row is dropped: it
  /// comes from a weight that was rewritten after the pass that chose the rows.
  template <class Group>
  OGIVE_DEVICE void add(std::uint32_t place, int limb, std::int64_t low, std::int64_t high = 0) const {
    if (place >= cells) return;
    OGIVE_UNROLL
    for (int k = 0; k < 3; ++k) {
      const std::int64_t piece = static_cast<std::int32_t>(low);
      const int row = limb + k - first_limb;
      if (piece != 0 && static_cast<unsigned>(row) < static_cast<unsigned>(limb_count))
        Group::add_global(&at(row, place), piece);
      low = ((low - piece) >> detail::limb_bits) + (k == 0 ? high : 0);
    }
  }

  template <class Group>
  OGIVE_DEVICE void add(std::uint32_t place, const detail::Term& term) const {
    add<Group>(place, term.limb, term.low, term.high);
    if (term.special != 0 && place < cells && (specials[place] & term.special) != term.special)
      Group::or_global(specials + place, term.special);
  }
};

/// A work-group's limbs in shared memory: `words` rows of `columns`. Each column is one copy of a cell, with
/// the copies adjacent. If `hashed`, a column belongs to the first cell to claim it, as in GlobalCounters.
struct LimbWindow {
  static constexpr std::uint32_t votes = 64;  ///< words of shared memory that place_window needs

  std::uint32_t words;
  std::uint32_t columns;
  std::uint32_t copies;  ///< a power of two
  bool hashed;
};

template <class Source, class Weight>
struct SumCells {
  static constexpr std::uint32_t max_group_size = 1024;
  static constexpr std::uint32_t subsample = 256;
  static constexpr std::uint32_t unclaimed = ~0U;
  using Limbs = detail::Limbs<Weight>;
  using Bits = detail::BitsOf<Weight>;

  template <int N>
  struct Loaded {
    decltype(std::declval<Source>().template load<N>(0)) samples;
    Pack<Bits, N> weights;
  };

  Source source;
  const Bits* weights;
  bool is_signed;
  GroupShares shares;
  std::uint32_t part_cells;
  LimbWindow window;
  LimbTotals totals;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    const int base = place_window(group);
    std::uint32_t* words = shared_array<std::uint32_t>(group);
    shares.for_each_part(group.index(), [&](std::int64_t part, std::uint32_t begin, std::uint32_t end) {
      const std::uint32_t origin = static_cast<std::uint32_t>(part) * part_cells - totals.first_cell;
      group.barrier();
      fill_shared(group, words, window.words * window.columns, 0);
      if (window.hashed) fill_shared(group, owners(group), window.columns, unclaimed);
      group.barrier();
      for_each_load<(sizeof(Bits) == 4 ? 2 : 1)>(
          group, begin, end,
          [&](auto width, std::uint32_t i) {
            constexpr int n = decltype(width)::value;
            return Loaded<n>{source.template load<n>(i), pack_at<n>(weights + i)};
          },
          [&](auto width, std::uint32_t i, const auto& loaded) {
            std::uint32_t cells[decltype(width)::value];
            source.find(loaded.samples, i, cells);
            add(group, base, origin, cells, loaded.weights.values);
          });
      group.barrier();
      flush(group, base, origin);
    });
  }

  template <class Group>
  OGIVE_DEVICE std::uint32_t* owners(const Group& group) const {
    return shared_array<std::uint32_t>(group) + window.words * window.columns;
  }

  /// Returns the first limb of the window that covers most of a subsample; among ties, the middle window.
  template <class Group>
  OGIVE_DEVICE int place_window(const Group& group) const {
    const int choices = totals.limb_count - static_cast<int>(window.words) + 1;
    if (choices == 1) return totals.first_limb;
    std::uint32_t* votes = shared_array<std::uint32_t>(group);
    fill_shared(group, votes, LimbWindow::votes, 0);
    group.barrier();
    const std::uint32_t begin = shares.begin(group.index());
    const std::uint32_t size = shares.begin(group.index() + 1) - begin;
    const std::uint32_t step = size / subsample | 1U;
    for (std::uint32_t k = group.item(); k * step < size; k += group.size()) {
      const detail::Term term = Limbs::split(weights[begin + k * step], is_signed);
      for (int lower = 0; !term.is_zero() && lower + Limbs::reach <= static_cast<int>(window.words);
           ++lower) {
        const int choice = term.limb - lower - totals.first_limb;
        if (choice >= 0 && choice < choices) Group::add_shared(votes + choice, 1);
      }
    }
    group.barrier();
    int first = 0;
    int last = 0;
    for (int choice = 1; choice < choices; ++choice) {
      if (votes[choice] > votes[first]) first = choice;
      if (votes[choice] == votes[first] && (choice == first || choice == last + 1)) last = choice;
    }
    return totals.first_limb + (first + last) / 2;
  }

  /// Adds the weights of one load. A weight that is in no cell, or goes to the global limbs, adds zero here.
  template <class Group, int N>
  OGIVE_DEVICE void add(const Group& group, int base, std::uint32_t origin, const std::uint32_t (&cells)[N],
                        const Bits (&bits)[N]) const {
    const std::uint32_t starts = window.words - Limbs::reach + 1;  // the rows at which a whole term fits
    const std::uint32_t idle = detail::lesser(group.item() % 32, window.columns - 1);
    detail::Term terms[N];
    std::uint32_t rows[N];
    std::uint32_t columns[N];
    bool outside = false;
    OGIVE_UNROLL
    for (int k = 0; k < N; ++k) {
      const bool counts =
          cells[k] < part_cells && (Limbs::floating ? static_cast<Bits>(bits[k] << 1U) : bits[k]) != 0;
      terms[k] = Limbs::split(counts ? bits[k] : 0, is_signed);
      rows[k] = counts ? static_cast<std::uint32_t>(terms[k].limb - base) : 0;
      columns[k] = counts ? cells[k] * window.copies + (group.item() & (window.copies - 1)) : idle;
      outside |= rows[k] >= starts;
    }
    if (outside || window.hashed) {
      OGIVE_UNROLL
      for (int k = 0; k < N; ++k) {
        bool local = rows[k] < starts && !terms[k].is_zero();
        if (local && window.hashed) {
          columns[k] = hash_cell(cells[k]) & (window.columns - 1);
          const std::uint32_t owner = Group::cas_shared(owners(group) + columns[k], unclaimed, cells[k]);
          local = owner == cells[k] || owner == unclaimed;
        }
        if (local) continue;
        totals.add<Group>(origin + cells[k], terms[k]);
        terms[k] = detail::Term{0, 0, 0, 0};
        rows[k] = 0;
        columns[k] = idle;
      }
    }

    // As in GlobalCounters, terms that all go to the same word are added with one atomic.
    std::uint32_t words[N];
    OGIVE_UNROLL
    for (int k = 0; k < N; ++k) words[k] = rows[k] * window.columns + columns[k];
    if (N > 1 && all_equal(words)) {
      detail::Term sum[1] = {terms[0]};
      OGIVE_UNROLL
      for (int k = 1; k < N; ++k)
        sum[0] = detail::Term{0, sum[0].low + terms[k].low, sum[0].high + terms[k].high, 0};
      return add_to_window(group, base, origin, cells, words, sum);
    }
    add_to_window(group, base, origin, cells, words, terms);
  }

  template <class Group, int N>
  OGIVE_DEVICE void add_to_window(const Group& group, int base, std::uint32_t origin,
                                  const std::uint32_t* cells, const std::uint32_t* words,
                                  const detail::Term (&terms)[N]) const {
    // Adds to a signed word, and returns the carry.
    const auto add_word = [&](std::uint32_t word, std::int64_t value) {
      const std::uint32_t old =
          Group::add_shared(shared_array<std::uint32_t>(group) + word, static_cast<std::uint32_t>(value));
      return (value + (old ^ 0x80000000U)) >> detail::limb_bits;
    };
    std::int64_t carries[N];
    OGIVE_UNROLL
    for (int k = 0; k < N; ++k) carries[k] = add_word(words[k], terms[k].low) + terms[k].high;
    std::uint32_t any = 0;
    OGIVE_UNROLL
    for (int step = 1; step < Limbs::reach; ++step) {
      OGIVE_UNROLL
      for (int k = 0; k < N; ++k) carries[k] = add_word(words[k] + step * window.columns, carries[k]);
    }
    OGIVE_UNROLL
    for (const std::int64_t carry : carries) any |= static_cast<std::uint32_t>(carry);
    if (any == 0) return;
    OGIVE_UNROLL
    for (int k = 0; k < N; ++k) {
      const std::uint32_t word = words[k] + Limbs::reach * window.columns;
      const bool inside = word < window.words * window.columns;
      const std::int64_t rest = inside && carries[k] != 0 ? add_word(word, carries[k]) : carries[k];
      if (rest == 0) continue;
      totals.add<Group>(origin + cells[k], base + static_cast<int>(word / window.columns) + (inside ? 1 : 0),
                        static_cast<std::int32_t>(rest));
    }
  }

  template <class Group>
  OGIVE_DEVICE void flush(const Group& group, int base, std::uint32_t origin) const {
    const std::uint32_t cells = window.columns / window.copies;
    for (std::uint32_t i = group.item(); i < window.words * cells; i += group.size()) {
      const std::uint32_t* copies = shared_array<std::uint32_t>(group) + i * window.copies;
      std::int64_t value = 0;
      for (std::uint32_t k = 0; k < window.copies; ++k)
        value += static_cast<std::int32_t>(copies[(k + i) & (window.copies - 1)]);
      if (value == 0) continue;
      const std::uint32_t place = origin + (window.hashed ? owners(group)[i % cells] : i % cells);
      totals.add<Group>(place, base + static_cast<int>(i / cells), value);
    }
  }
};

}  // namespace ogive::gpu
