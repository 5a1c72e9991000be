#pragma once

// The fast path for exact sums of float weights. Nearly all weights are within a factor of about 2^40 of the
// largest, so each is exactly a pair of integers on a common scale, and one 16-byte SIMD addition adds both.
// A pair is spilled to the superaccumulators (sums.hpp) before it can overflow, and those take the other
// weights.

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>

#include "histogram/cpu/simd_histogram.hpp"
#include "runtime/cpu/scratch.hpp"

namespace ogive::cpu {

/// The scale that pairs share, within the rows of limbs that they are spilled to.
struct PairScale {
  /// Spare bits for later weights that are larger than those that set the scale.
  static constexpr int headroom = 4;

  explicit PairScale(detail::LimbSpan limbs) : rows(limbs), position(position_for(1)) {}

  /// The scale for weights up to `greatest`. A pair then holds no more than a term of the top row can.
  int position_for(double greatest) const {
    constexpr int term_bits = detail::mantissa_bits<double> + detail::limb_bits + 1;
    const auto field =
        static_cast<int>(detail::bit_cast<std::uint64_t>(greatest) >> detail::mantissa_bits<double>);
    const int highest = detail::limb_bits * (rows.end - 1) + term_bits - 2 * Pair::bits;
    return std::min(
        PairTable::max_position,
        std::max(std::min(field + detail::mantissa_bits<double> + headroom - 2 * Pair::bits, highest),
                 detail::limb_bits * rows.begin));
  }

  /// Adds the two halves of a sum, in two's complement, to a Sums.
  template <class Sums>
  void spill(std::uint32_t cell, std::uint64_t low, std::uint64_t high, Sums& sums) const {
    const auto move = [&](int at, std::uint64_t bits) {
      const auto units = static_cast<std::int64_t>(bits);
      const int limb = std::min(at / detail::limb_bits, rows.end - 1);
      if (units != 0) sums.add_units(cell, limb, WideLimb{units} << (at - detail::limb_bits * limb));
    };
    move(position, low);
    move(position + Pair::bits, high);
  }

  detail::LimbSpan rows;
  int position;  ///< a unit is 2^position times the smallest positive float64
};

/// Each method takes a Sums, with add_units(cell, limb, units) for spills and add_weight(cell, weight).
class PairSums {
 public:
  /// Whether there are enough weights for each cell to repay spilling the pairs at the end.
  static bool is_faster(std::int64_t cells, std::int64_t weights) {
    return weights >= min_weights && weights >= min_weights_per_cell * (cells + 1);
  }

  /// Whether pairs can be spilled to these rows alone.
  static bool suits(detail::LimbSpan rows) {
    return !rows.empty() && detail::limb_bits * rows.begin <= PairTable::max_position;
  }

  PairSums(std::uint32_t cells, detail::LimbSpan rows, std::pmr::memory_resource* memory)
      : scale_(rows),
        pitch_(cells + 1),
        pairs_(filled_scratch(std::size_t{pitch_} * (cells <= max_copied_cells ? PairTable::max_copies : 1),
                              memory, Pair::zero())) {}

  /// Adds a whole block, or returns false and adds nothing.
  template <class Sums>
  bool add(const double* weights, const std::uint32_t* cells, std::int64_t count, Sums& sums) {
    offered_ += count;
    if (skip_ > 0) {
      --skip_;
      return false;
    }
    PairTerms terms;
    simd_split(weights, count, scale_.position, terms);
    if (std::cmp_greater(terms.misfit_count, count / 64) && rescale(simd_max_magnitude(weights, count), sums))
      simd_split(weights, count, scale_.position, terms);
    if (std::cmp_greater(terms.misfit_count, count / 4)) {
      skip_ = std::exchange(next_skip_, std::min(2 * next_skip_ + 1, max_skip));
      return false;
    }
    next_skip_ /= 2;
    is_empty_ = false;
    if (simd_add_pairs(
            terms, cells, count,
            {pairs_.data(), pairs_.size() > pitch_ ? pitch_ : 0, pitch_ > l2_cache_bytes / sizeof(Pair)})) {
      for (const std::uint32_t cell : std::span(cells, count)) {
        for (std::size_t at = cell; at < pairs_.size(); at += pitch_) {
          if (pairs_[at].is_full()) spill(cell, pairs_[at], sums);
        }
      }
    }
    for (const std::uint16_t i : std::span(terms.misfits.data(), terms.misfit_count))
      sums.add_weight(cells[i], weights[i]);
    return true;
  }

  template <class Sums>
  void flush(Sums& sums) {
    offered_ = 0;
    if (std::exchange(is_empty_, true)) return;
    for (std::size_t copy = 0; copy < pairs_.size(); copy += pitch_) {
      for (std::uint32_t cell = 0; cell < pitch_; ++cell) spill(cell, pairs_[copy + cell], sums);
    }
  }

 private:
  /// Measured on Zen 3. Two copies of the pairs keep ties from stalling, and may take half the L1 cache.
  static constexpr std::int64_t min_weights = 512;
  static constexpr std::int64_t min_weights_per_cell = 8;
  static constexpr std::uint32_t max_copied_cells =
      l1_cache_bytes / 2 / (PairTable::max_copies * sizeof(Pair));
  /// Exponential back-off: the most blocks to skip after one whose weights do not fit a common scale.
  static constexpr int max_skip = 63;

  /// Fits the scale to `greatest`, unless the last flush was too recent to repay. Returns whether it changed.
  template <class Sums>
  bool rescale(double greatest, Sums& sums) {
    const int position = scale_.position_for(greatest);
    if (position == scale_.position || (!is_empty_ && offered_ < min_weights_per_cell * pitch_)) return false;
    flush(sums);
    scale_.position = position;
    return true;
  }

  template <class Sums>
  void spill(std::uint32_t cell, Pair& pair, Sums& sums) const {
    scale_.spill(cell, pair.low - Pair::bias, pair.high - Pair::bias, sums);
    pair = Pair::zero();
  }

  PairScale scale_;
  std::uint32_t pitch_;
  std::pmr::vector<Pair> pairs_;
  bool is_empty_ = true;
  std::int64_t offered_ = 0;  ///< weights added or refused since the last flush
  int skip_ = 0;
  int next_skip_ = 0;
};

}  // namespace ogive::cpu
