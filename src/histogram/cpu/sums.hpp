#pragma once

// One worker's exact sums: rows of limbs, strays, and the weights that are not finite. See sum.cpp.
//
// Plain float64 weights are read where they lie, more than once, and another thread may rewrite them between
// the reads. So no index or size here relies on what an earlier read found.

#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "core/huge_pages.hpp"
#include "core/storage.hpp"
#include "histogram/cpu/cells.hpp"
#include "histogram/cpu/pair_sums.hpp"
#include "histogram/cpu/rounding.hpp"
#include "histogram/cpu/simd_histogram.hpp"
#include "histogram/cpu/strays.hpp"

namespace ogive::cpu {

using FloatLimbs = detail::Limbs<double>;
static_assert(block_samples <= PairTable::max_count);

/// A block of weights, or of their powers, as float64.
inline const double* read_floats(const detail::WeightSource& weight_source, std::int64_t first,
                                 std::int64_t count, double* block) {
  const DType dtype = weight_source.weights.dtype();
  const double* values = block;
  detail::with_storage(dtype, [&]<class Weight>(Weight) {
    Block<Weight> gathered;
    if constexpr (std::is_same_v<Weight, double>) {
      values = detail::read_block(weight_source.weights.elements, first, count, block);
    } else if (const Weight* raw =
                   detail::read_block(weight_source.weights.elements, first, count, gathered.data());
               std::is_same_v<Weight, float>) {
      simd_widen(reinterpret_cast<const float*>(raw), count, block);
    } else {
      const double centre = weight_source.power && !is_floating(dtype) ? weight_source.power->centre : 0;
      for (std::int64_t i = 0; i < count; ++i)
        block[i] = detail::load_as<double>(reinterpret_cast<const std::byte*>(raw + i), dtype, false, centre);
    }
  });
  if (!weight_source.power) return values;
  const detail::Power power = *weight_source.power;
  const double centre = is_floating(dtype) ? power.centre : 0;  // integers have lost theirs before rounding
  for (std::int64_t i = 0; i < count; ++i) block[i] = power.of_centred(values[i] - centre);
  return block;
}

/// The sums of one worker, for one slab of cells.
class alignas(64) Sums {
 public:
  /// Only sums with every row and every cell may be `paired`.
  Sums(const LimbWindow& window, std::uint32_t cells, bool paired)
      : memory_(std::make_unique_for_overwrite<WideLimb[]>(window.rows.size() * (std::size_t{cells} + 1))),
        rows_{memory_.get(), window.rows.begin, 0, cells},
        room_(window.rows),
        max_strays_(window.strays) {
    detail::prefer_huge_pages(memory_.get(), room_.size() * rows_.pitch() * sizeof(WideLimb));
    specials_.reserve(rows_.pitch());
    strays_.reserve(window.strays);
    if (paired) pairs_.emplace(cells);
  }

  void start(std::uint32_t first_cell) {
    rows_.first_cell = first_cell;
    live_ = {};
    specials_.clear();
    strays_.clear();
  }

  void add(const detail::WeightSource& weight_source, std::int64_t first, std::int64_t count,
           const std::uint32_t* cells) {
    if (weight_source.in_integers()) return add_integers(weight_source.weights, first, count, cells);
    Block<double> block;
    const double* weights = read_floats(weight_source, first, count, block.data());
    if (pairs_ && pairs_->add(weights, cells, count, std::bind_front(&Sums::add_one, this))) return;
    const std::optional<detail::LimbSpan> span = simd_limb_span(weights, count);
    if (span && (room_ + *span).size() == room_.size()) {
      reach(*span);
      if (!span->empty()) simd_add_weights(weights, cells, count, *span, rows_);
      return;
    }
    for (std::int64_t i = 0; i < count; ++i) {
      const detail::Term term = term_of(weights[i]);
      if (term.special != 0) add_special(cells[i], term.special);
      if (!term.is_zero()) add_one(cells[i], term.limb, units_of(term));
    }
  }

  /// Follows the last block.
  void finish() {
    if (pairs_) pairs_->flush(std::bind_front(&Sums::add_one, this));
  }

  /// Clears the rows of `span` that are not in use yet.
  void reach(detail::LimbSpan span) {
    const detail::LimbSpan wider = live_ + span;
    for (int limb = wider.begin; limb < wider.end; ++limb) {
      if (limb < live_.begin || limb >= live_.end) std::fill_n(rows_.row(limb), rows_.pitch(), 0);
    }
    live_ = wider;
  }

  /// Takes in the places from `begin` to `end` of sums whose rows it has reached.
  void merge(const Sums& other, std::int64_t begin, std::int64_t end) {
    for (int limb = other.live_.begin; limb < other.live_.end; ++limb) {
      for (std::int64_t place = begin; place < end; ++place)
        rows_.row(limb)[place] += other.rows_.row(limb)[place];
    }
    for (std::int64_t place = begin; !other.specials_.empty() && place < end; ++place)
      specials_[place] |= other.specials_[place];
  }

  void prepare_to_merge(const Sums& other) {
    reach(other.live_);
    if (!other.specials_.empty()) specials_.resize(rows_.pitch());
    strays_.insert(strays_.end(), other.strays_.begin(), other.strays_.end());
  }

  void sort_strays() { std::ranges::sort(strays_, {}, &Stray::place); }

  /// Says whether every total fitted.
  template <class Total>
  bool round(int unit, std::int64_t begin, std::int64_t end, bool accumulate, Total* totals) const {
    bool fits = true;
    const Rounder<Total> rounder(live_, unit, accumulate);
    auto stray = std::ranges::lower_bound(strays_, begin, {}, &Stray::place);
    for (std::int64_t place = begin; place < end; ++place) {
      const std::int64_t stop = stray == strays_.end() ? end : std::min<std::int64_t>(stray->place, end);
      if (live_.empty() && specials_.empty() && !accumulate) {
        std::fill(totals + place, totals + stop, Total{});
        place = stop;
      }
      for (; place < stop; ++place) {
        const auto limb = [&](int k) { return rows_.row(k)[place]; };
        fits = rounder.put(limb, specials_at(place), totals[place]) && fits;
      }
      if (place == end) break;
      const auto next = std::find_if(stray, strays_.end(), [&](const Stray& s) { return s.place != place; });
      fits = put_with_strays(unit, {std::exchange(stray, next), next}, accumulate, totals[place]) && fits;
    }
    return fits;
  }

 private:
  void add_one(std::uint32_t cell, int limb, WideLimb units) {
    const std::uint32_t place = rows_.place(cell);
    if (limb >= room_.begin && limb < room_.end) {
      if (limb < live_.begin || limb >= live_.end) reach({limb, limb + 1});
      rows_.row(limb)[place] += units;
    } else if (place < rows_.cells && std::ssize(strays_) < max_strays_) {
      strays_.push_back({units, place, limb});
    }
  }

  void add_special(std::uint32_t cell, unsigned special) {
    if (specials_.empty()) specials_.resize(rows_.pitch());
    specials_[rows_.place(cell)] |= special;
  }

  unsigned specials_at(std::int64_t place) const { return specials_.empty() ? 0 : specials_[place]; }

  /// Rounds the sum of the place that all of `strays` have.
  template <class Total>
  bool put_with_strays(int unit, std::span<const Stray> strays, bool accumulate, Total& total) const {
    detail::LimbSpan span = live_;
    for (const Stray& stray : strays) span = span + detail::LimbSpan{stray.limb, stray.limb + 1};
    std::array<WideLimb, FloatLimbs::starts> limbs;
    for (int limb = span.begin; limb < span.end; ++limb)
      limbs[limb] = limb >= live_.begin && limb < live_.end ? rows_.row(limb)[strays[0].place] : 0;
    for (const Stray& stray : strays) limbs[stray.limb] += stray.units;
    return detail::put_total(sum_of_span(span, unit, [&](int limb) { return limbs[limb]; }),
                             specials_at(strays[0].place), accumulate, total);
  }

  void add_integers(const detail::FlatArray& weights, std::int64_t first, std::int64_t count,
                    const std::uint32_t* cells) {
    reach(room_);
    const LimbRows rows = rows_;
    const bool listed = room_.empty();
    const DType dtype = weights.dtype();
    detail::with_bits(weights.elements.width, [&]<class Bits>(Bits) {
      Block<Bits> gathered;
      const Bits* block = detail::read_block(weights.elements, first, count, gathered.data());
      for (std::int64_t i = 0; i < count; ++i) {
        const std::uint64_t bits = detail::widen_integer(block[i], dtype);
        const WideLimb units =
            dtype == DType::uint64 ? WideLimb{bits} : WideLimb{static_cast<std::int64_t>(bits)};
        if (listed) {
          add_one(cells[i], 0, units);
        } else {
          rows.limbs[rows.place(cells[i])] += units;
        }
      }
    });
  }

  std::unique_ptr<WideLimb[]> memory_;
  LimbRows rows_;
  detail::LimbSpan room_;
  std::int64_t max_strays_;  ///< what the first pass counted; only rewritten weights can give more
  detail::LimbSpan live_;
  std::vector<std::uint8_t> specials_;  ///< empty until there is one
  std::vector<Stray> strays_;
  std::optional<PairSums> pairs_;
};

}  // namespace ogive::cpu
