#pragma once

// A fast path for exact sums of float weights into few cells. Most weights are within a factor of about 2^40
// of the largest, so each is exactly a pair of integers on a common scale, and one 16-byte SIMD addition adds
// both. The pairs are flushed to the superaccumulators (sums.hpp) before they can overflow.

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "histogram/cpu/simd_histogram.hpp"

namespace ogive::cpu {

class PairSums {
 public:
  /// Whether there are enough weights for each cell to repay flushing the pairs.
  static bool is_faster(std::int64_t cells, std::int64_t weights) {
    return weights >= min_weights && std::min(weights, Pair::max_terms) >= min_weights_per_cell * (cells + 1);
  }

  explicit PairSums(std::uint32_t cells)
      : copies_(cells <= max_copied_cells ? PairTable::max_copies : 1),
        pitch_(cells + 1),
        pairs_(std::size_t{copies_} * pitch_) {}

  /// Adds a whole block, or returns false and adds nothing. `spill(cell, limb, units)` receives flushed sums.
  template <class Spill>
  bool add(const double* weights, const std::uint32_t* cells, std::int64_t count, Spill spill) {
    offered_ += count;
    if (skip_ > 0) {
      --skip_;
      return false;
    }
    if (terms_ + count > Pair::max_terms) flush(spill);
    if (try_adding(weights, cells, count) ||
        (rescale(simd_max_magnitude(weights, count), spill) && try_adding(weights, cells, count))) {
      next_skip_ /= 2;
      return true;
    }
    skip_ = std::exchange(next_skip_, std::min(2 * next_skip_ + 1, max_skip));
    return false;
  }

  template <class Spill>
  void flush(Spill spill) {
    const auto move = [&](std::uint32_t place, int position, std::int64_t units) {
      if (units != 0)
        spill(place, position / detail::limb_bits, WideLimb{units} << position % detail::limb_bits);
    };
    offered_ = 0;
    if (std::exchange(terms_, 0) == 0) return;
    for (std::uint32_t place = 0; place < pitch_; ++place) {
      Pair sum{};
      for (std::size_t at = place; at < pairs_.size(); at += pitch_) {
        const Pair pair = std::exchange(pairs_[at], {});
        sum = {sum.low + pair.low, sum.high + pair.high};
      }
      move(place, position_, sum.low);
      move(place, position_ + Pair::bits, sum.high);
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
  /// Spare bits for later weights that are larger than those that set the scale.
  static constexpr int headroom = 4;

  static int position_for(double greatest) {
    const auto field =
        static_cast<int>(detail::bit_cast<std::uint64_t>(greatest) >> detail::mantissa_bits<double>);
    return std::clamp(field + detail::mantissa_bits<double> + headroom - 2 * Pair::bits, 0,
                      PairTable::max_position);
  }

  /// Fits the scale to `greatest`, unless the last flush was too recent to repay. Returns whether it changed.
  template <class Spill>
  bool rescale(double greatest, Spill spill) {
    const int position = position_for(greatest);
    if (position == position_ || (terms_ != 0 && offered_ < min_weights_per_cell * pitch_)) return false;
    flush(spill);
    position_ = position;
    return true;
  }

  bool try_adding(const double* weights, const std::uint32_t* cells, std::int64_t count) {
    const bool fitted =
        simd_add_pairs(weights, cells, count, {pairs_.data(), copies_ > 1 ? pitch_ : 0, position_});
    if (fitted) terms_ += count;
    return fitted;
  }

  std::uint32_t copies_;
  std::uint32_t pitch_;
  std::vector<Pair> pairs_;
  int position_ = position_for(1);
  std::int64_t terms_ = 0;    ///< weights added since the last flush
  std::int64_t offered_ = 0;  ///< weights added or refused since the last flush
  int skip_ = 0;
  int next_skip_ = 0;
};

}  // namespace ogive::cpu
