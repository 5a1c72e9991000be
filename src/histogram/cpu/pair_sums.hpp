#pragma once

// The quick way to sum float weights into few cells. Most weights lie within some 40 binary orders of the
// greatest, so each is exactly a pair of integers on one scale, and one 16-byte addition takes both. Pairs
// move to the limbs (sums.hpp) before they could overflow.

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "histogram/cpu/simd_histogram.hpp"

namespace ogive::cpu {

class PairSums {
 public:
  /// Whether pairs are worth moving to the limbs, when `cells` share `weights`.
  static bool suit(std::int64_t cells, std::int64_t weights) {
    return weights >= min_weights && std::min(weights, Pair::max_terms) >= min_weights_per_cell * (cells + 1);
  }

  explicit PairSums(std::uint32_t cells)
      : copies_(cells <= max_interleaved_cells ? PairTable::turns : 1),
        pitch_(cells + 1),
        pairs_(std::size_t{copies_} * pitch_) {}

  /// Adds all of a block or none, and says which. `spill(place, limb, units)` takes what leaves the pairs.
  template <class Spill>
  bool add(const double* weights, const std::uint32_t* cells, std::int64_t count, Spill spill) {
    age_ += count;
    if (rest_ > 0) {
      --rest_;
      return false;
    }
    if (terms_ + count > Pair::max_terms) flush(spill);
    if (try_adding(weights, cells, count) ||
        (rescale(simd_greatest_size(weights, count), spill) && try_adding(weights, cells, count))) {
      next_rest_ /= 2;
      return true;
    }
    rest_ = std::exchange(next_rest_, std::min(2 * next_rest_ + 1, max_rest));
    return false;
  }

  template <class Spill>
  void flush(Spill spill) {
    const auto move = [&](std::uint32_t place, int position, std::int64_t units) {
      if (units != 0)
        spill(place, position / detail::limb_bits, WideLimb{units} << position % detail::limb_bits);
    };
    age_ = 0;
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
  /// These were measured on Zen 3, whose L1 cache holds the copies that keep ties from waiting.
  static constexpr std::int64_t min_weights = 512;
  static constexpr std::int64_t min_weights_per_cell = 8;
  static constexpr std::uint32_t max_interleaved_cells = 512;
  /// The most blocks that are not tried after one whose weights lie too far apart.
  static constexpr int max_rest = 63;
  /// Binary orders left for weights greater than those that set the scale.
  static constexpr int headroom = 4;

  static int position_for(double greatest) {
    const auto field =
        static_cast<int>(detail::bit_cast<std::uint64_t>(greatest) >> detail::mantissa_bits<double>);
    return std::clamp(field + detail::mantissa_bits<double> + headroom - 2 * Pair::bits, 0,
                      PairTable::max_position);
  }

  /// Says whether the scale changed, which it may only as often as flushing pays.
  template <class Spill>
  bool rescale(double greatest, Spill spill) {
    const int position = position_for(greatest);
    if (position == position_ || (terms_ != 0 && age_ < min_weights_per_cell * pitch_)) return false;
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
  std::int64_t terms_ = 0;  ///< weights added since the last flush
  std::int64_t age_ = 0;    ///< weights offered since then
  int rest_ = 0;
  int next_rest_ = 0;
};

}  // namespace ogive::cpu
