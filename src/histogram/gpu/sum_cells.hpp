#pragma once

// Exact weighted sums (numeric/exact_sum.hpp) with 32-bit atomics. For each cell, a work-group keeps a window
// of a few limbs in shared memory, placed to cover a subsample of its weights. An atomic addition returns the
// old word, so the work-item that overflows a word knows what to carry into the next. Anything outside the
// window goes to the global limbs, which cover every weight, so the window affects the speed and never the
// result. Limited by memory bandwidth and by two or three shared-memory atomics for each weight.

#include <cstdint>
#include <optional>

#include "histogram/gpu/cell_source.hpp"
#include "histogram/gpu/counters.hpp"
#include "histogram/job.hpp"
#include "histogram/limb_array.hpp"

namespace ogive::gpu {

/// The descriptor of one of a job's sums: its weights, and the global limbs that they go to.
struct WeightColumn {
  ArrayReader weights;
  detail::LimbArray totals;
  /// A Power, as words: a kernel that names double cannot run on every device.
  std::uint64_t power[sizeof(detail::Power) / sizeof(std::uint64_t)];
  bool has_power;

  static WeightColumn of(const std::optional<detail::Power>& power, const detail::LimbArray& totals) {
    WeightColumn column{{}, totals, {}, power.has_value()};
    const detail::Power stored = power.value_or(detail::Power{});
    __builtin_memcpy(column.power, &stored, sizeof stored);
    return column;
  }

  /// Loads a work-item's weights, or their powers, as the bits of Weight: float, double or uint64_t.
  template <class Weight, int N>
  OGIVE_DEVICE void read(const Tile& tile, detail::BitsOf<Weight> (&bits)[N]) const {
    if constexpr (std::is_same_v<Weight, float>) {
      weights.read<N>(tile, 0, bits);
      weights.widen_halves(bits);
    } else {
      if (weights.width == 8) {
        weights.read<N>(tile, 0, bits);
      } else {
        read_narrow<Weight>(tile, bits);
      }
      if constexpr (std::is_same_v<Weight, double>) {
        if (has_power) raise(bits);
      }
    }
  }

  /// Extends integers to 64 bits, and floats to float64.
  template <class Weight, int N>
  OGIVE_DEVICE void read_narrow(const Tile& tile, std::uint64_t (&bits)[N]) const {
    std::uint32_t words[N];
    weights.read<N>(tile, 0, words);
    if constexpr (std::is_same_v<Weight, double>) {
      if (weights.holds_floats()) {
        weights.widen_halves(words);
        OGIVE_EACH_SAMPLE
        for (int k = 0; k < N; ++k)
          bits[k] = detail::bit_cast<std::uint64_t>(double{detail::bit_cast<float>(words[k])});
        return;
      }
    }
    const std::uint32_t most = weights.dtype == DType::boolean ? 1 : ~0U;
    const std::uint32_t sign = weights.dtype <= DType::int64 ? 1U << (8U * weights.width - 1) : 0;
    OGIVE_EACH_SAMPLE
    for (int k = 0; k < N; ++k) bits[k] = std::uint64_t{detail::lesser(words[k], most) ^ sign} - sign;
  }

  /// Replaces float64 values, or integers of 64 bits, with their powers. The steps are those of load_as.
  template <int N>
  OGIVE_DEVICE void raise(std::uint64_t (&bits)[N]) const {
    const auto function = detail::bit_cast<detail::Power>(power);
    double centred[N];
    const auto centre_all = [&](auto convert) {
      OGIVE_EACH_SAMPLE
      for (int k = 0; k < N; ++k) centred[k] = convert(bits[k]);
    };
    if (weights.holds_floats()) {
      centre_all([&](std::uint64_t x) { return detail::bit_cast<double>(x) - function.centre; });
    } else if (weights.width < 8) {
      centre_all([&](std::int64_t x) { return static_cast<double>(x) - function.centre; });
    } else if (weights.dtype == DType::uint64) {
      centre_all([&](std::uint64_t x) { return detail::centred(x, function.centre); });
    } else {
      centre_all([&](std::int64_t x) { return detail::centred(x, function.centre); });
    }
    OGIVE_EACH_SAMPLE
    for (int k = 0; k < N; ++k) bits[k] = detail::bit_cast<std::uint64_t>(function.of_centred(centred[k]));
  }

  OGIVE_DEVICE bool is_signed() const { return weights.dtype != DType::uint64; }
};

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

template <class Weight, bool Float64>
struct SumCells {
  static constexpr std::uint32_t max_group_size = 1024;
  static constexpr std::uint32_t subsample = 256;
  static constexpr std::uint32_t unclaimed = ~0U;
  /// A word of the window is a signed digit plus this bias, so that a carry is that of unsigned addition.
  static constexpr std::uint32_t zero = 1U << 31U;
  /// With fewer copies of each cell, a work-item adds up equal neighbours first, as sorted samples would
  /// collide.
  static constexpr std::uint32_t min_unmerged_copies = 8;
  static constexpr int n = samples_per_step;
  using Limbs = detail::Limbs<Weight>;
  using Bits = detail::BitsOf<Weight>;
  using Term = WindowTerm<Weight>;

  /// Where one sum of one pass goes.
  struct Target {
    const WeightColumn& column;
    std::uint32_t* words;  ///< the window
    int base;              ///< the window's first limb
    std::uint32_t origin;  ///< the place of the pass's first cell among the global limbs
  };

  CellSource source;
  GroupShares shares;
  LimbWindow window;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    const Column* columns = source.prepare(group);
    const auto* sums = source.extras<WeightColumn>(columns);
    std::uint32_t* words = shared_array<std::uint32_t>(group);
    std::uint32_t* bases = words + window.size();
    const std::uint32_t spare = group.item() % LimbWindow::spare_columns / window.copies;
    OGIVE_NO_UNROLL
    for (std::uint32_t i = 0; i < window.sums; ++i) {
      const int base = place_window(group, sums[i]);
      if (group.item() == 0) bases[i] = base;
      group.barrier();
    }
    shares.for_each_pass(group.index(), [&](std::uint32_t pass, const Share& share) {
      const std::uint32_t origin = pass * source.origin.pass_cells - sums[0].totals.first_cell;
      const auto target_of = [&](std::uint32_t i) {
        return Target{sums[i], words + i * window.words * window.columns, static_cast<int>(bases[i]), origin};
      };
      fill_shared(group, words, window.limb_words(), zero);
      if (window.hashed) fill_shared(group, owners(group), window.columns, unclaimed);
      group.barrier();
      for_each_tile<n>(group, share, [&](const Tile& tile) {
        std::uint32_t cells[n];
        source.find<Float64>(group, columns, tile, pass, cells, spare);
        OGIVE_NO_UNROLL
        for (std::uint32_t i = 0; i < window.sums; ++i) {
          Bits bits[n];
          sums[i].template read<Weight>(tile, bits);
          const Target target = target_of(i);
          for_each_four(cells, [&](int k, const auto& four) { add(group, target, four, bits + k); });
        }
      });
      group.barrier();
      OGIVE_NO_UNROLL
      for (std::uint32_t i = 0; i < window.sums; ++i) flush(group, target_of(i));
      group.barrier();
    });
  }

  template <class Group>
  OGIVE_DEVICE std::uint32_t* owners(const Group& group) const {
    return shared_array<std::uint32_t>(group) + window.limb_words();
  }

  /// Returns the first limb of the window that covers most of a subsample; among ties, the middle window.
  template <class Group>
  OGIVE_DEVICE int place_window(const Group& group, const WeightColumn& column) const {
    const detail::LimbArray& totals = column.totals;
    const int choices =
        detail::lesser(totals.limb_count - static_cast<int>(window.words) + 1, +LimbWindow::votes);
    if (choices <= 1) return totals.first_limb;
    std::uint32_t* votes = shared_array<std::uint32_t>(group);
    fill_shared(group, votes, LimbWindow::votes, 0);
    group.barrier();
    const std::uint32_t begin = shares.of(group.index()).begin;
    const std::uint32_t size = shares.of(group.index()).end - begin;
    const std::uint32_t step = size / subsample | 1U;
    for (std::uint32_t k = group.item(); k * step < size; k += group.size()) {
      Bits bits[1];
      column.read<Weight>(Tile{begin + k * step, 1, begin + size, false}, bits);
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
  OGIVE_DEVICE void add(const Group& group, const Target& target, const std::uint32_t (&cells)[N],
                        const Bits* bits) const {
    const bool is_signed = Limbs::floating || target.column.is_signed();
    const auto starts = static_cast<std::uint32_t>(  // the rows at which a whole term fits
        detail::clamp(Term::limbs - target.base, 0, static_cast<int>(window.words) - Limbs::reach + 1));
    std::uint32_t rows[N];
    std::uint32_t columns[N];
    std::uint32_t missed = 0;
    OGIVE_EACH_SAMPLE
    for (int k = 0; k < N; ++k) {
      rows[k] = Term::limb(bits[k], is_signed) - target.base;
      columns[k] = unhoisted(cells[k]) * window.copies + (group.item() & (window.copies - 1));
      if (rows[k] >= starts) missed |= Term::nonzero_bits(bits[k]);
    }
    if (missed != 0 || window.hashed) {
      OGIVE_EACH_SAMPLE
      for (int k = 0; k < N; ++k) {
        const std::uint32_t cell = unhoisted(cells[k]);
        const bool counts = cell < source.origin.pass_cells;
        if (window.hashed) {
          columns[k] = hash_cell(cell) & (window.columns - 1);
          const std::uint32_t owner =
              counts && rows[k] < starts ? Group::cas_shared(owners(group) + columns[k], unclaimed, cell) : 0;
          if (!counts || (owner != cell && owner != unclaimed)) rows[k] = starts;
          if (rows[k] >= starts) columns[k] = group.item() & (window.columns - 1);
        }
        if (counts && rows[k] >= starts)
          target.column.totals.template add<Group>(target.origin + cell, Limbs::split(bits[k], is_signed));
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
      return add_to_window(group, target, words, sum);
    }
    add_to_window(group, target, words, terms);
  }

  /// Adds each term to the words of one column, from the lowest up. The atomics of different terms
  /// overlap.
  template <class Group, int N>
  OGIVE_DEVICE void add_to_window(const Group& group, const Target& target, const std::uint32_t* words,
                                  const Term (&terms)[N]) const {
    using Upper = typename Term::Upper;
    const auto carry_of_adding = [&](std::uint32_t word, std::uint32_t digit) {
      return static_cast<Upper>((std::uint64_t{Group::add_shared(target.words + word, digit)} + digit) >>
                                32U);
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
      if (rest != 0) add_to_global(group, target, word, rest);
    }
  }

  /// Adds `value` units of a word's limb to its cell in global memory. The word may be above the window.
  template <class Group>
  OGIVE_DEVICE void add_to_global(const Group& group, const Target& target, std::uint32_t word,
                                  std::int64_t value) const {
    const std::uint32_t column = word % window.columns;
    const std::uint32_t cell = window.hashed ? owners(group)[column] : column / window.copies;
    if (cell >= source.origin.pass_cells) return;
    target.column.totals.template add<Group>(target.origin + cell,
                                             target.base + static_cast<int>(word / window.columns), value);
  }

  template <class Group>
  OGIVE_DEVICE void flush(const Group& group, const Target& target) const {
    for (std::uint32_t i = group.item(); i * window.copies < window.words * window.columns;
         i += group.size()) {
      const std::uint32_t* copies = target.words + i * window.copies;
      std::int64_t value = 0;
      for (std::uint32_t k = 0; k < window.copies; ++k)
        value += static_cast<std::int32_t>(copies[(k + i) & (window.copies - 1)] ^ zero);
      if (value != 0) add_to_global(group, target, i * window.copies, value);
    }
  }
};

}  // namespace ogive::gpu
