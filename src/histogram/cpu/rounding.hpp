#pragma once

// Fast paths for rounding a cell's limbs to its total, which is most of the work when cells are many.

#include <cmath>
#include <type_traits>

#include "histogram/cpu/simd_histogram.hpp"

namespace ogive::cpu {

/// sum_of_limbs, with a fast path for the usual sum that fits in 128 bits.
template <class Limb>
detail::Binary sum_of_span(detail::LimbSpan span, int unit, Limb limb) {
  if (span.empty()) return {};
  const int scale = unit + detail::limb_bits * span.begin;
  WideLimb sum = limb(span.end - 1);
  for (int k = span.end - 2; k >= span.begin; --k) {
    if (const WideLimb top = sum >> (126 - detail::limb_bits); top != 0 && top != -1)
      return detail::sum_of_limbs(span.size(), scale, [&](int i) { return limb(span.begin + i); });
    sum = (sum << detail::limb_bits) + limb(k);
  }
  const WideLimb sign = sum >> 127;
  const WideLimb magnitude = (sum ^ sign) - sign;
  const int dropped = detail::bit_width(static_cast<std::uint64_t>(magnitude >> 64));
  const auto kept = static_cast<std::uint64_t>(magnitude >> dropped);
  const std::uint64_t inexact = WideLimb{kept} << dropped != magnitude ? 1 : 0;
  return detail::Binary::of(sign != 0, kept | inexact, scale + dropped);
}

/// put_total for many sums over the same span of limbs. The usual sum splits exactly into two float64 values,
/// which the hardware adds and rounds with no unpredictable branch on size or sign.
template <class Total>
class Rounder {
 public:
  Rounder(detail::LimbSpan span, int unit, bool accumulate)
      : span_(span),
        unit_(unit),
        accumulate_(accumulate),
        scale_(span.empty() ? 0 : std::ldexp(1.0, unit + detail::limb_bits * span.begin)) {}

  /// Returns false if an integer total overflows.
  template <class Limb>
  bool put(Limb limb, unsigned specials, Total& total) const {
    WideLimb sum = span_.empty() ? 0 : limb(span_.end - 1);
    bool is_short = specials == 0 && is_within(sum, short_bits);
    for (int k = span_.end - 2; k >= span_.begin && is_short; --k) {
      is_short = is_within(sum, short_bits - detail::limb_bits) && is_within(limb(k), short_bits);
      if (is_short) sum = (sum << detail::limb_bits) + limb(k);
    }
    if (is_short && put_short(sum, total)) return true;
    return detail::put_total(sum_of_span(span_, unit_, limb), specials, accumulate_, total);
  }

 private:
  static constexpr int low_bits = detail::mantissa_bits<double>;
  static constexpr int short_bits = 2 * low_bits;

  /// Whether -2^bits <= sum < 2^bits. `bits` is at least 64.
  static bool is_within(WideLimb sum, int bits) {
    return static_cast<std::uint64_t>((static_cast<std::int64_t>(sum >> 64) >> (bits - 64)) + 1) < 2;
  }

  /// The fast path. Returns false for NaN and integer overflow, which put_total handles.
  bool put_short(WideLimb sum, Total& total) const {
    Total result = 0;
    if constexpr (std::is_floating_point_v<Total>) {
      constexpr std::int64_t high_unit = std::int64_t{1} << low_bits;
      const double high = static_cast<double>(static_cast<std::int64_t>(sum >> low_bits)) * high_unit;
      const auto low = static_cast<double>(static_cast<std::int64_t>(sum) & (high_unit - 1));
      double nearest = high + low;
      if constexpr (std::is_same_v<Total, float>) {
        // Round to odd, so that the second rounding, to float32, gives the correctly rounded sum.
        const double lost = low - (nearest - high);
        const auto cut =
            detail::bit_cast<std::uint64_t>(nearest) - static_cast<std::uint64_t>(lost * nearest < 0);
        nearest = detail::bit_cast<double>(cut | static_cast<std::uint64_t>(lost != 0));
      }
      result = static_cast<Total>(nearest * scale_);  // exact if the result is denormal
      if (accumulate_) result += total;
      if (std::isnan(result)) return false;
    } else {
      if (accumulate_) sum += total;
      result = static_cast<Total>(sum);
      if (result != sum) return false;
    }
    total = result;
    return true;
  }

  detail::LimbSpan span_;
  int unit_;
  bool accumulate_;
  double scale_;
};

}  // namespace ogive::cpu
