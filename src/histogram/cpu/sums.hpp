#pragma once

// One worker's exact sums, for sum.cpp. A row of limbs costs time for every cell, however few weights use it.
// So with many cells only a window of rows is kept, and the terms outside it go in a sparse list, sorted by
// cell.
//
// Contiguous float64 weights are read in place, more than once, and another thread may rewrite them between
// the reads. So no index or size here relies on what an earlier read found.

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "core/storage.hpp"
#include "histogram/cpu/cells.hpp"
#include "histogram/cpu/pair_sums.hpp"
#include "histogram/cpu/read_terms.hpp"
#include "histogram/cpu/rounding.hpp"
#include "histogram/cpu/simd_histogram.hpp"
#include "runtime/cpu/scratch.hpp"

namespace ogive::cpu {

using FloatLimbs = detail::Limbs<double>;
static_assert(block_samples <= PairTerms::max_count);

/// A weight whose limb is outside the window of rows.
struct SparseTerm {
  WideLimb units;
  std::uint32_t place;
  int limb;
};

/// Listing, sorting and rounding one sparse term takes as long as this many cells of a row, on Zen 3.
inline constexpr std::int64_t cells_per_sparse_term = 16;

/// The number of weights whose terms start at each limb.
using LimbCounts = std::array<std::int64_t, detail::Limbs<double>::starts>;

struct LimbWindow {
  detail::LimbSpan rows;
  std::int64_t sparse = 0;
};

/// The fastest window of rows of `cells` that leaves at most `max_sparse` terms outside. It may have no rows.
inline LimbWindow choose_window(const LimbCounts& counts, std::int64_t cells, std::int64_t max_sparse) {
  const auto cost = [&](const LimbWindow& window) {
    return window.sparse > max_sparse ? INT64_MAX
                                      : window.rows.size() * cells + window.sparse * cells_per_sparse_term;
  };
  const std::int64_t weights = std::reduce(counts.begin(), counts.end());
  LimbWindow best{.rows = {}, .sparse = weights};
  for (int begin = 0; begin < std::ssize(counts); ++begin) {
    LimbWindow window{.rows = {begin, begin}, .sparse = weights};
    while (counts[begin] != 0 && window.rows.end < std::ssize(counts)) {
      window.sparse -= counts[window.rows.end++];
      if (cost(window) < cost(best)) best = window;
    }
  }
  return best;
}

/// The sums of one worker, for one slab of cells.
class alignas(64) Sums {
 public:
  /// `paired` enables PairSums, and needs a slab with every cell.
  Sums(const LimbWindow& window, std::uint32_t cells, bool paired, std::pmr::memory_resource* memory)
      : memory_(untouched_scratch<WideLimb>(window.rows.size() * (std::size_t{cells} + 1), memory)),
        rows_{memory_.get(), window.rows.begin, 0, cells},
        allocated_(window.rows),
        max_sparse_(window.sparse),
        specials_(memory),
        sparse_(memory) {
    specials_.reserve(rows_.pitch());
    sparse_.reserve(window.sparse);
    if (paired && PairSums::suits(allocated_)) pairs_.emplace(cells, allocated_, memory);
  }

  void start(std::uint32_t first_cell) {
    rows_.first_cell = first_cell;
    in_use_ = {};
    specials_.clear();
    sparse_.clear();
  }

  void add(const detail::WeightSource& weight_source, std::int64_t first, std::int64_t count,
           const std::uint32_t* cells) {
    if (weight_source.in_integers()) return add_integers(weight_source.weights, first, count, cells);
    Block<double> block;
    add_floats(read_floats(weight_source, first, count, block.data()), count, cells);
  }

  void add_floats(const double* weights, std::int64_t count, const std::uint32_t* cells) {
    if (pairs_ && pairs_->add(weights, cells, count, *this)) return;
    const std::optional<detail::LimbSpan> span = simd_limb_span(weights, count);
    if (span && (allocated_ + *span).size() == allocated_.size()) {
      use_rows(*span);
      if (!span->empty()) simd_add_weights(weights, cells, count, *span, rows_);
      return;
    }
    for (std::int64_t i = 0; i < count; ++i) add_weight(cells[i], weights[i]);
  }

  void add_weight(std::uint32_t cell, const double& weight) {
    const detail::Term term = term_of(weight);
    if (term.special != 0) add_special(cell, term.special);
    if (!term.is_zero()) add_units(cell, term.limb, units_of(term));
  }

  void add_units(std::uint32_t cell, int limb, WideLimb units) {
    const std::uint32_t place = rows_.place(cell);
    if (place == rows_.cells) return;
    if (limb >= allocated_.begin && limb < allocated_.end) {
      if (limb < in_use_.begin || limb >= in_use_.end) use_rows({limb, limb + 1});
      rows_.row(limb)[place] += units;
    } else if (std::ssize(sparse_) < max_sparse_) {
      sparse_.push_back({units, place, limb});
    }
  }

  /// The rows in which some cell is not zero. Others may be in use, for weights that were in no cell.
  detail::LimbSpan nonzero_rows() const {
    detail::LimbSpan span;
    for (int limb = in_use_.begin; limb < in_use_.end; ++limb) {
      if (std::any_of(rows_.row(limb), rows_.row(limb) + rows_.cells,
                      [](WideLimb units) { return units != 0; }))
        span = span + detail::LimbSpan{limb, limb + 1};
    }
    return span;
  }

  /// Call this after the last block.
  void finish() {
    if (pairs_) pairs_->flush(*this);
  }

  /// Brings the rows of `span` into use, and clears those that were not in use.
  void use_rows(detail::LimbSpan span) {
    const detail::LimbSpan wider = in_use_ + span;
    for (int limb = wider.begin; limb < wider.end; ++limb) {
      if (limb < in_use_.begin || limb >= in_use_.end) std::fill_n(rows_.row(limb), rows_.pitch(), 0);
    }
    in_use_ = wider;
  }

  /// Adds the places from `begin` to `end` of `other`. prepare_to_merge(other) must come first.
  void merge(const Sums& other, std::int64_t begin, std::int64_t end) {
    for (int limb = other.in_use_.begin; limb < other.in_use_.end; ++limb) {
      for (std::int64_t place = begin; place < end; ++place)
        rows_.row(limb)[place] += other.rows_.row(limb)[place];
    }
    for (std::int64_t place = begin; !other.specials_.empty() && place < end; ++place)
      specials_[place] |= other.specials_[place];
  }

  void prepare_to_merge(const Sums& other) {
    use_rows(other.in_use_);
    if (!other.specials_.empty()) specials_.resize(rows_.pitch());
    sparse_.insert(sparse_.end(), other.sparse_.begin(), other.sparse_.end());
  }

  void sort_sparse() { std::ranges::sort(sparse_, {}, &SparseTerm::place); }

  /// Adds the places from `begin` to `end` to an accumulator's limbs, where place 0 is cell `first_cell`.
  /// There must be no sparse terms.
  void add_to(const detail::LimbArray& limbs, std::int64_t first_cell, std::int64_t begin,
              std::int64_t end) const {
    for (std::int64_t place = begin; place < end; ++place) {
      const auto cell = static_cast<std::uint32_t>(first_cell + place);
      WideLimb carry = 0;
      for (int limb = in_use_.begin; limb < in_use_.end || carry != 0; ++limb) {
        if (limb < in_use_.end) carry += rows_.row(limb)[place];
        const auto digit = static_cast<std::int32_t>(carry);
        limbs.add_digit<Unshared>(cell, limb, digit);
        carry = (carry - digit) >> detail::limb_bits;
      }
      limbs.add_specials<Unshared>(cell, specials_at(place));
    }
  }

  /// Rounds the places from `begin` to `end` into `totals`. Returns false if an integer total overflows.
  template <class Total>
  bool round(int unit, std::int64_t begin, std::int64_t end, bool accumulate, Total* totals) const {
    bool fits = true;
    const Rounder<Total> rounder(in_use_, unit, accumulate);
    auto term = std::ranges::lower_bound(sparse_, begin, {}, &SparseTerm::place);
    for (std::int64_t place = begin; place < end; ++place) {
      const std::int64_t stop = term == sparse_.end() ? end : std::min<std::int64_t>(term->place, end);
      if (in_use_.empty() && specials_.empty() && !accumulate) {
        std::fill(totals + place, totals + stop, Total{});
        place = stop;
      }
      for (; place < stop; ++place) {
        const auto limb = [&](int k) { return rows_.row(k)[place]; };
        fits = rounder.put(limb, specials_at(place), totals[place]) && fits;
      }
      if (place == end) break;
      const auto next =
          std::find_if(term, sparse_.end(), [&](const SparseTerm& s) { return s.place != place; });
      fits = put_with_sparse(unit, {std::exchange(term, next), next}, accumulate, totals[place]) && fits;
    }
    return fits;
  }

 private:
  void add_special(std::uint32_t cell, unsigned special) {
    if (specials_.empty()) specials_.resize(rows_.pitch());
    specials_[rows_.place(cell)] |= special;
  }

  unsigned specials_at(std::int64_t place) const { return specials_.empty() ? 0 : specials_[place]; }

  /// Rounds the sum at one place, which all the terms of `sparse` share.
  template <class Total>
  bool put_with_sparse(int unit, std::span<const SparseTerm> sparse, bool accumulate, Total& total) const {
    detail::LimbSpan span = in_use_;
    for (const SparseTerm& term : sparse) span = span + detail::LimbSpan{term.limb, term.limb + 1};
    std::array<WideLimb, FloatLimbs::starts> limbs;
    for (int limb = span.begin; limb < span.end; ++limb)
      limbs[limb] = limb >= in_use_.begin && limb < in_use_.end ? rows_.row(limb)[sparse[0].place] : 0;
    for (const SparseTerm& term : sparse) limbs[term.limb] += term.units;
    return detail::put_total(sum_of_span(span, unit, [&](int limb) { return limbs[limb]; }),
                             specials_at(sparse[0].place), accumulate, total);
  }

  void add_integers(const detail::FlatArray& weights, std::int64_t first, std::int64_t count,
                    const std::uint32_t* cells) {
    use_rows(allocated_);
    const LimbRows rows = rows_;
    const bool listed = allocated_.empty();
    const DType dtype = weights.dtype();
    detail::with_bits(weights.elements.width, [&]<class Bits>(Bits) {
      Block<Bits> gathered;
      const Bits* block = read_samples(weights.elements, first, count, gathered.data());
      for (std::int64_t i = 0; i < count; ++i) {
        const std::uint64_t bits = detail::widen_integer(block[i], dtype);
        const WideLimb units =
            dtype == DType::uint64 ? WideLimb{bits} : WideLimb{static_cast<std::int64_t>(bits)};
        if (listed) {
          add_units(cells[i], 0, units);
        } else {
          rows.limbs[rows.place(cells[i])] += units;
        }
      }
    });
  }

  std::unique_ptr<WideLimb[], ScratchDeleter> memory_;
  LimbRows rows_;
  detail::LimbSpan allocated_;
  std::int64_t max_sparse_;  ///< as counted by the first pass; only rewritten weights can give more
  detail::LimbSpan in_use_;
  std::pmr::vector<std::uint8_t> specials_;  ///< Special flags by place; empty while all weights are finite
  std::pmr::vector<SparseTerm> sparse_;
  std::optional<PairSums> pairs_;
};

}  // namespace ogive::cpu
