#pragma once

// An array of superaccumulators (numeric/exact_sum.hpp), one for each cell, and the rules that add to it and
// round it. The CPU and the GPU kernels run the same code. `Atomics` is a GPU's Group, or for the CPU a class
// whose add_global and or_global are plain.

#include <cstdint>

#include "numeric/exact_sum.hpp"
#include "ogive/dtype.hpp"

namespace ogive::detail {

/// What is known of the terms in a set of sums, from which follows the number of limbs that hold them.
struct TermBounds {
  LimbSpan starts{};
  double count = 0;  ///< in any one cell, and in all cells together

  /// Terms that could add up to any signed digits of 33 bits, in those `limbs` of each of `cells` cells.
  static TermBounds of_digits(LimbSpan limbs, std::int64_t cells) {
    if (limbs.empty()) return {};
    // A term reaches 21 bits into the second limb above its start.
    return {{limbs.begin, limbs.begin + greater(limbs.size() - 2, 1)}, 0x1p12 * static_cast<double>(cells)};
  }

  TermBounds operator+(const TermBounds& other) const { return {starts + other.starts, count + other.count}; }
};

/// The 64-bit limbs of a range of cells. A place is cell - first_cell, and a row is limb - first_limb. Each
/// term adds less than 2^32 to a limb, so carries can wait for many terms.
struct LimbArray {
  static constexpr std::int64_t max_terms_between_carries = std::int64_t{1} << 30;

  std::uint64_t* limbs;
  std::int64_t row_stride;
  std::int64_t place_stride;
  int first_limb;
  int limb_count;
  std::uint32_t first_cell;
  std::uint32_t cells;
  bool has_specials;  ///< whether a last row holds the Special flags. Counts have one limb and no flags.

  static LimbArray of_counts(std::uint64_t* counts, std::uint32_t cells) {
    return {counts, 0, 1, 0, 1, 0, cells, false};
  }

  OGIVE_PORTABLE std::uint64_t& at(int row, std::int64_t place) const {
    return limbs[row * row_stride + place * place_stride];
  }

  OGIVE_PORTABLE unsigned specials(std::int64_t place) const {
    return has_specials ? static_cast<unsigned>(at(limb_count, place)) : 0;
  }

  /// Adds to one limb. A digit that has no row is dropped: it comes from a weight that was rewritten after
  /// the pass that chose the rows.
  template <class Atomics>
  OGIVE_DEVICE void add_digit(std::uint32_t place, int limb, std::int64_t digit) const {
    if (digit != 0 && static_cast<unsigned>(limb - first_limb) < static_cast<unsigned>(limb_count))
      Atomics::add_global(&at(limb - first_limb, place), digit);
  }

  /// Adds `low` units of a limb and `high` units of the next, as signed 32-bit digits. It has no
  /// data-dependent loop, after which a warp would not reconverge.
  template <class Atomics>
  OGIVE_DEVICE void add(std::uint32_t place, int limb, std::int64_t low, std::int64_t high = 0) const {
    if (place >= cells) return;
    OGIVE_UNROLL
    for (int k = 0; k < 3; ++k) {
      const std::int64_t digit = static_cast<std::int32_t>(low);
      add_digit<Atomics>(place, limb + k, digit);
      low = ((low - digit) >> limb_bits) + (k == 0 ? high : 0);
    }
  }

  template <class Atomics>
  OGIVE_DEVICE void add_specials(std::uint32_t place, unsigned flags) const {
    if (flags != 0 && place < cells && (specials(place) & flags) != flags)
      Atomics::or_global(reinterpret_cast<std::uint32_t*>(&at(limb_count, place)), flags);
  }

  template <class Atomics>
  OGIVE_DEVICE void add(std::uint32_t place, const Term& term) const {
    add<Atomics>(place, term.limb, term.low, term.high);
    add_specials<Atomics>(place, term.special);
  }

  /// Calls `visit(row, digit)` with a cell's sum as signed 32-bit digits, lowest first. That form is unique.
  template <class Visit>
  OGIVE_DEVICE void for_each_digit(std::int64_t place, Visit visit) const {
    std::int64_t carry = 0;
    for (int row = 0; row < limb_count; ++row) {
      carry += static_cast<std::int64_t>(at(row, place));
      const auto digit = static_cast<std::int32_t>(carry);
      visit(row, digit);
      carry = (carry - digit) >> limb_bits;
    }
  }

  /// Propagates a cell's carries, so that more terms can be added.
  OGIVE_DEVICE void carry(std::int64_t place) const {
    for_each_digit(place, [&](int row, std::int64_t digit) { at(row, place) = digit; });
  }

  /// put_total for one cell. `unit` is the exponent of limb 0's unit.
  template <class Total>
  OGIVE_DEVICE bool round(std::int64_t place, int unit, bool accumulate, Total& total) const {
    const Binary sum = sum_of_limbs(limb_count, unit + limb_bits * first_limb,
                                    [&](int row) { return static_cast<std::int64_t>(at(row, place)); });
    return put_total(sum, specials(place), accumulate, total);
  }
};

/// Says which cell of a new histogram each cell of an old one is added to. By default, the same cell.
struct CellLookup {
  /// An axis with flow bins has at least three cells, and a histogram at most 2^30.
  static constexpr int max_rank = 18;
  static constexpr std::uint32_t dropped = ~0U;

  int rank = 0;
  std::uint32_t extents[max_rank] = {};  ///< of the old histogram, innermost first
  /// For each of those axes in turn, what each index adds to the number of the new cell, or `dropped`.
  const std::uint32_t* offsets = nullptr;
  /// Instead, the cells that would be dropped stay where they are, and the others are dropped.
  bool keeps_the_rest = false;

  OGIVE_PORTABLE std::uint32_t of(std::uint32_t cell) const {
    std::uint32_t found = rank == 0 ? cell : 0;
    std::uint32_t rest = cell;
    const std::uint32_t* table = offsets;
    for (int i = 0; i < rank; ++i) {
      const std::uint32_t offset = table[rest % extents[i]];
      if (offset == dropped) return keeps_the_rest ? cell : dropped;
      found += offset;
      rest /= extents[i];
      table += extents[i];
    }
    return keeps_the_rest ? dropped : found;
  }
};

/// Adds the cells of one array to those of another. Sums are on the scale of Limbs<double>.
struct AddCells {
  /// Where the integers begin on that scale.
  static constexpr int integer_limb = -Limbs<double>::unit / limb_bits;
  static constexpr int integer_shift = -Limbs<double>::unit % limb_bits;

  LimbArray from;  ///< exact sums, or else (as counts are stored) one number of `dtype` for each cell
  DType dtype;     ///< int64, uint64 or float64
  LimbArray to;    ///< exact sums, or counts if `from` is counts too
  CellLookup lookup;
  bool subtracts = false;  ///< for exact sums only

  template <class Atomics>
  OGIVE_DEVICE void add(std::uint32_t cell) const {
    const std::uint32_t place = lookup.of(cell);
    if (place == CellLookup::dropped) return;
    const std::uint64_t bits = from.at(0, cell);
    if (from.has_specials) {
      from.for_each_digit(cell, [&](int row, std::int64_t digit) {
        to.add_digit<Atomics>(place, from.first_limb + row, subtracts ? -digit : digit);
      });
      const unsigned flags = from.specials(cell);
      const bool is_infinite = flags == plus_infinity || flags == minus_infinity;
      to.add_specials<Atomics>(place, subtracts && is_infinite ? flags ^ not_a_number : flags);
    } else if (!to.has_specials) {
      to.add_digit<Atomics>(place, 0, static_cast<std::int64_t>(bits));
    } else if (dtype == DType::float64) {
      to.add<Atomics>(place, Limbs<double>::split(bits, true));
    } else {
      const Term term = Limbs<std::uint64_t>::split(bits, dtype == DType::int64);
      to.add<Atomics>(place, integer_limb, term.low << integer_shift, term.high << integer_shift);
    }
  }
};

}  // namespace ogive::detail
