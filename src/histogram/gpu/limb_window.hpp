#pragma once

// Exact weighted sums (numeric/exact_sum.hpp) with 32-bit atomics. For each cell, a work-group keeps a window
// of a few limbs in shared memory, placed to cover a subsample of its weights. An atomic addition returns the
// old word, so the work-item that overflows a word knows what to carry into the next. Anything outside the
// window goes to the global limbs, which cover every weight, so the window affects the speed and never the
// result. Limited by memory bandwidth and by two or three shared-memory atomics for each weight.

#include <cstdint>

#include "histogram/gpu/counters.hpp"
#include "histogram/gpu/partition.hpp"
#include "histogram/gpu/weight_column.hpp"

namespace ogive::gpu {

/// A work-group's limbs in shared memory: for each sum, `words` rows of `columns`. Each column is one copy of
/// a cell, with the copies adjacent. If `hashed`, a column belongs to the first cell to claim it, as in
/// GlobalCounters, and a row of owners follows. Last comes the first limb of each sum's window.
struct LimbWindow {
  /// Enough limbs for float64 weights that span a factor of 2^60, and for their carries.
  static constexpr int max_words = 6;
  /// Unless `hashed`, the last columns absorb the samples that are in no cell, with one for each lane of a
  /// warp.
  static constexpr std::uint32_t spare_columns = 32;
  static constexpr int votes = 64;  ///< words of shared memory that place_window needs

  std::uint32_t sums;
  std::uint32_t words;
  std::uint32_t columns;
  std::uint32_t copies;  ///< a power of two
  bool hashed;

  OGIVE_PORTABLE std::uint32_t limb_words() const { return sums * words * columns; }
  template <class Group>
  OGIVE_DEVICE std::uint32_t* owners(const Group& group) const {
    return shared_array<std::uint32_t>(group) + limb_words();
  }
  OGIVE_PORTABLE std::uint32_t size() const {
    return detail::greater<std::uint32_t>(votes, limb_words() + (hashed ? columns : 0));
  }
};

/// A weight as the window takes it: what Limbs::split gives, in far fewer instructions, for normal numbers
/// below the highest limb. The value is upper * 2^32 + low.
template <class Weight>
struct WindowTerm {
  using Bits = detail::BitsOf<Weight>;
  using Upper = std::conditional_t<std::is_same_v<Weight, double>, std::int64_t, std::int32_t>;
  static constexpr bool floating = std::is_floating_point_v<Weight>;
  /// How many of the mantissa's bits are in a float's top word.
  static constexpr int fraction_bits = floating ? detail::mantissa_bits<Weight> % 32 : 0;
  /// The limbs that `limb` can be trusted for.
  static constexpr int limbs = floating ? detail::Limbs<Weight>::starts - 1 : 1;

  std::uint32_t low;
  Upper upper;

  static OGIVE_DEVICE std::uint32_t top_word(Bits bits) {
    return static_cast<std::uint32_t>(bits >> (8 * sizeof(Bits) - 32));
  }

  /// A float's top word, with the position of its lowest bit in place of its exponent.
  static OGIVE_DEVICE std::uint32_t positioned(Bits bits) { return top_word(bits) - (1U << fraction_bits); }

  /// Zero only if the weight is.
  static OGIVE_DEVICE std::uint32_t nonzero_bits(Bits bits) {
    return (top_word(bits) & (floating ? ~0U >> 1U : ~0U)) |
           (sizeof(Bits) == 8 ? static_cast<std::uint32_t>(bits) : 0);
  }

  /// The limb at which a weight's term starts. It is `limbs` or more for a weight that `of` cannot take.
  static OGIVE_DEVICE std::uint32_t limb(Bits bits, bool is_signed) {
    if constexpr (floating) {
      return positioned(bits) << 1U >> (fraction_bits + 6);
    } else {
      return (top_word(bits) + (is_signed ? 1U << 27U : 0)) >> 28U;  // so that four `upper`s can be added
    }
  }

  /// Zero unless `inside`. Giving a float the exponent of its place in the limb lets the hardware shift it.
  template <class Group>
  static OGIVE_DEVICE WindowTerm of(Bits bits, bool inside) {
    if constexpr (floating) {
      constexpr bool wide = sizeof(Bits) == 8;
      constexpr std::uint32_t kept = 1U << 31U | ((1U << (fraction_bits + 5)) - 1);
      constexpr std::uint32_t exponent =
          detail::exponent_bias<Weight> + detail::mantissa_bits<Weight> - (wide ? 32 : 0);
      const std::uint32_t top = inside ? (positioned(bits) & kept) + (exponent << fraction_bits) : 0;
      if constexpr (wide) {
        const auto bottom = inside ? static_cast<std::uint32_t>(bits) : 0;
        const auto sign = static_cast<std::uint32_t>(static_cast<std::int32_t>(top) >> 31) | 1U;
        return {
            bottom * sign << (positioned(bits) >> fraction_bits & 31U),
            static_cast<Upper>(Group::floor(detail::bit_cast<double>(std::uint64_t{top} << 32U | bottom)))};
      } else {
        const auto whole = static_cast<std::int64_t>(detail::bit_cast<float>(top));
        return {static_cast<std::uint32_t>(whole), static_cast<Upper>(whole >> 32)};
      }
    } else {
      return {inside ? static_cast<std::uint32_t>(bits) : 0, inside ? static_cast<Upper>(top_word(bits)) : 0};
    }
  }

  OGIVE_DEVICE WindowTerm operator+(const WindowTerm& other) const {
    const std::uint64_t lows = std::uint64_t{low} + other.low;
    return {static_cast<std::uint32_t>(lows), upper + other.upper + static_cast<Upper>(lows >> 32U)};
  }
};

/// Adds to one sum's window, for the cells of one pass or one bucket.
template <class Weight>
struct WindowAdder {
  static constexpr std::uint32_t subsample = 256;
  static constexpr std::uint32_t unclaimed = ~0U;
  /// A word of the window is a signed digit plus this bias, so that a carry is that of unsigned addition.
  static constexpr std::uint32_t zero = 1U << 31U;
  /// With fewer copies of each cell, a work-item adds up equal neighbours first, as sorted samples would
  /// collide.
  static constexpr std::uint32_t min_unmerged_copies = 8;
  using Limbs = detail::Limbs<Weight>;
  using Bits = detail::BitsOf<Weight>;
  using Term = WindowTerm<Weight>;

  const LimbWindow& window;
  const WeightColumn& weights;
  std::uint32_t* limbs;       ///< this sum's rows of the window
  int base;                   ///< the window's first limb
  std::uint32_t cell_count;   ///< a cell at or above this stands for no cell
  std::uint32_t origin;       ///< the place of cell 0 among the global limbs
  std::uint32_t bucket_bits;  ///< if the cells are the places of a bucket, Buckets::bits. Otherwise 0.

  OGIVE_DEVICE std::uint32_t place_of(std::uint32_t cell) const {
    return origin + Buckets{bucket_bits, 0}.cell(0, cell);
  }

  /// Returns the first limb of the window that covers most of a subsample; among ties, the middle window.
  /// `read(i, bits)` loads one of `size` weights. It uses the start of shared memory, and a barrier must
  /// follow.
  template <class Group, class Read>
  static OGIVE_DEVICE int place_window(const Group& group, const LimbWindow& window,
                                       const WeightColumn& column, std::uint32_t size, Read read) {
    const detail::LimbArray& totals = column.totals;
    const int choices =
        detail::lesser(totals.limb_count - static_cast<int>(window.words) + 1, +LimbWindow::votes);
    if (choices <= 1) return totals.first_limb;
    std::uint32_t* votes = shared_array<std::uint32_t>(group);
    fill_shared(group, votes, LimbWindow::votes, 0);
    group.barrier();
    const std::uint32_t step = size / subsample | 1U;
    for (std::uint32_t k = group.item(); k * step < size; k += group.size()) {
      Bits bits[1];
      read(k * step, bits);
      const detail::Term term = Limbs::split(bits[0], column.is_signed());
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

  /// Adds a few weights. One that goes to the global limbs adds zero to the window.
  template <class Group, int N>
  OGIVE_DEVICE void add(const Group& group, const std::uint32_t (&cells)[N], const Bits* bits) const {
    const bool is_signed = Limbs::floating || weights.is_signed();
    const auto starts = static_cast<std::uint32_t>(  // the rows at which a whole term fits
        detail::clamp(Term::limbs - base, 0, static_cast<int>(window.words) - Limbs::reach + 1));
    std::uint32_t rows[N];
    std::uint32_t columns[N];
    std::uint32_t missed = 0;
    OGIVE_EACH_SAMPLE
    for (int k = 0; k < N; ++k) {
      rows[k] = Term::limb(bits[k], is_signed) - base;
      columns[k] = unhoisted(cells[k]) * window.copies + (group.item() & (window.copies - 1));
      if (rows[k] >= starts) missed |= Term::nonzero_bits(bits[k]);
    }
    if (missed != 0 || window.hashed) {
      OGIVE_EACH_SAMPLE
      for (int k = 0; k < N; ++k) {
        const std::uint32_t cell = unhoisted(cells[k]);
        const bool counts = cell < cell_count;
        if (window.hashed) {
          columns[k] = hash_cell(cell) & (window.columns - 1);
          const std::uint32_t owner =
              counts && rows[k] < starts
                  ? Group::cas_shared(window.owners(group) + columns[k], unclaimed, cell)
                  : 0;
          if (!counts || (owner != cell && owner != unclaimed)) rows[k] = starts;
          if (rows[k] >= starts) columns[k] = group.item() & (window.columns - 1);
        }
        if (counts && rows[k] >= starts)
          weights.totals.template add<Group>(place_of(cell), Limbs::split(bits[k], is_signed));
      }
    }

    std::uint32_t words[N];
    Term terms[N];
    OGIVE_EACH_SAMPLE
    for (int k = 0; k < N; ++k) {
      words[k] = (rows[k] < starts ? rows[k] : 0) * window.columns + columns[k];
      terms[k] = Term::template of<Group>(bits[k], rows[k] < starts);
    }
    if (window.copies < min_unmerged_copies && all_equal(words)) {
      Term sum[1] = {terms[0]};
      OGIVE_EACH_SAMPLE
      for (int k = 1; k < N; ++k) sum[0] = sum[0] + terms[k];
      return add_to_window(group, words, sum);
    }
    add_to_window(group, words, terms);
  }

  /// Adds each term to the words of one column, from the lowest up. The atomics of different terms
  /// overlap.
  template <class Group, int N>
  OGIVE_DEVICE void add_to_window(const Group& group, const std::uint32_t* words,
                                  const Term (&terms)[N]) const {
    using Upper = typename Term::Upper;
    const auto carry_of_adding = [&](std::uint32_t word, std::uint32_t digit) {
      return static_cast<Upper>((std::uint64_t{Group::add_shared(limbs + word, digit)} + digit) >> 32U);
    };
    // Adds the low 32 bits of `value`, and returns what is left for the next word.
    const auto add_digit = [&](std::uint32_t word, Upper value) {
      return static_cast<Upper>(std::int64_t{value} >> 32) +
             carry_of_adding(word, static_cast<std::uint32_t>(value));
    };
    Upper rests[N];
    OGIVE_EACH_SAMPLE
    for (int k = 0; k < N; ++k) rests[k] = terms[k].upper + carry_of_adding(words[k], terms[k].low);
    OGIVE_EACH_SAMPLE
    for (int step = 1; step < Limbs::reach; ++step) {
      OGIVE_EACH_SAMPLE
      for (int k = 0; k < N; ++k) rests[k] = add_digit(words[k] + step * window.columns, rests[k]);
    }
    std::uint32_t any = 0;
    OGIVE_EACH_SAMPLE
    for (const Upper rest : rests) any |= static_cast<std::uint32_t>(rest);
    if (any == 0) return;
    OGIVE_NO_UNROLL
    for (int k = 0; k < N; ++k) {
      std::uint32_t word = Limbs::reach * window.columns;
      Upper rest = 0;
      OGIVE_EACH_SAMPLE
      for (int j = 0; j < N; ++j) {  // indexing by k would move the arrays out of registers
        word += j == k ? words[j] : 0;
        rest = j == k ? static_cast<std::int32_t>(rests[j]) : rest;
      }
      if (rest != 0 && word < window.words * window.columns) {
        rest = add_digit(word, rest);
        word += window.columns;
      }
      if (rest != 0) add_to_global(group, word, rest);
    }
  }

  /// Adds `value` units of a word's limb to its cell in global memory. The word may be above the window.
  template <class Group>
  OGIVE_DEVICE void add_to_global(const Group& group, std::uint32_t word, std::int64_t value) const {
    const std::uint32_t column = word % window.columns;
    const std::uint32_t cell = window.hashed ? window.owners(group)[column] : column / window.copies;
    if (cell >= cell_count) return;
    weights.totals.template add<Group>(place_of(cell), base + static_cast<int>(word / window.columns), value);
  }

  template <class Group>
  OGIVE_DEVICE void flush(const Group& group) const {
    for (std::uint32_t i = group.item(); i * window.copies < window.words * window.columns;
         i += group.size()) {
      const std::uint32_t* copies = limbs + i * window.copies;
      std::int64_t value = 0;
      for (std::uint32_t k = 0; k < window.copies; ++k)
        value += static_cast<std::int32_t>(copies[(k + i) & (window.copies - 1)] ^ zero);
      if (value != 0) add_to_global(group, i * window.copies, value);
    }
  }
};

}  // namespace ogive::gpu
