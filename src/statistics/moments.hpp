#pragma once

// A cell's mean, variance and standard deviation, from its exact sums. With W = sum(w), Q = sum(w^2),
// S = sum(w v) and T = sum(w v^2):
//   mean = S / W        variance = (W T - S S) / (W W - ddof Q)
// The products and their differences are taken in long integers, so nothing cancels. Only the last division
// and square root round, and they carry twice float64's precision, so a result is within about half an ulp.
// The host and the kernels share this code. `Math` is a Group or HostMath.

#include <cstdint>

#include "histogram/limb_array.hpp"

namespace ogive::detail {

/// The sums of products keep their limbs this much higher than those of Limbs<double>, so that none is
/// negative.
inline constexpr int product_limb_bias = 76;

/// One cell's sum as signed 32-bit digits. Digit k counts units of 2^(32 k + Limbs<double>::unit).
class LongNumber {
 public:
  /// Propagates the cell's carries in place.
  OGIVE_DEVICE LongNumber(const LimbArray& sums, std::int64_t cell, int bias = product_limb_bias)
      : digits_(&sums.at(0, cell)),
        stride_(sums.row_stride),
        first_(sums.first_limb - bias),
        specials_(sums.specials(cell)) {
    sums.carry(cell);
    for (int row = 0; row < sums.limb_count; ++row) {
      if (sums.at(row, cell) != 0) used_ = {lesser(used_.begin, first_ + row), first_ + row + 1};
    }
  }

  /// `room` holds the digits.
  static OGIVE_DEVICE LongNumber of(const Term& term, int shift, std::uint64_t (&room)[4]) {
    room[0] = static_cast<std::uint64_t>(term.low) << shift;
    room[1] = static_cast<std::uint64_t>(term.high) << shift;
    room[2] = room[3] = 0;
    return {LimbArray{room, 1, 0, term.limb, 4, 0, 1, false}, 0, 0};
  }

  static OGIVE_DEVICE LongNumber of_count(std::uint64_t count, std::uint64_t (&room)[4]) {
    Term term = Limbs<std::uint64_t>::split(count, false);
    term.limb = AddCells::integer_limb;
    return of(term, AddCells::integer_shift, room);
  }

  OGIVE_DEVICE LimbSpan used() const { return used_; }
  OGIVE_DEVICE unsigned specials() const { return specials_; }
  OGIVE_DEVICE std::int64_t digit(int k) const {
    return static_cast<std::int64_t>(digits_[(k - first_) * stride_]);
  }

  OGIVE_DEVICE Binary value() const {
    if (used_.empty()) return {};
    return sum_of_limbs(used_.size(), Limbs<double>::unit + limb_bits * used_.begin,
                        [&](int k) { return digit(used_.begin + k); });
  }

 private:
  const std::uint64_t* digits_;
  std::int64_t stride_;
  int first_;
  unsigned specials_;
  LimbSpan used_;
};

/// a b - c d, to 63 bits. It multiplies column by column, and keeps only the three digits at the top.
OGIVE_DEVICE Binary difference_of_products(const LongNumber& a, const LongNumber& b, const LongNumber& c,
                                           const LongNumber& d) {
  int begin = INT32_MAX;
  int end = INT32_MIN;
  const auto cover = [&](LimbSpan x, LimbSpan y) {
    if (x.empty() || y.empty()) return;
    begin = lesser(begin, x.begin + y.begin);
    end = greater(end, x.end + y.end);
  };
  cover(a.used(), b.used());
  cover(c.used(), d.used());
  struct Top {
    std::int64_t high;
    std::int64_t middle;
    std::int64_t low;
    int column;
  };
  Top recent{0, 0, 0, 0};
  Top kept = recent;
  std::int64_t carry = 0;
  for (int column = begin; column < end || carry != 0; ++column) {
    std::int64_t low = carry;
    carry = 0;
    const auto add = [&](const LongNumber& x, const LongNumber& y, std::int64_t sign) {
      if (x.used().empty() || y.used().empty()) return;
      const int last = lesser(x.used().end - 1, column - y.used().begin);
      for (int k = greater(x.used().begin, column - y.used().end + 1); k <= last; ++k) {
        const std::int64_t product = sign * x.digit(k) * y.digit(column - k);
        low += product & 0xFFFFFFFF;
        carry += product >> limb_bits;
      }
    };
    add(a, b, 1);
    add(c, d, -1);
    const std::int64_t digit = static_cast<std::int32_t>(low);
    carry += (low - digit) >> limb_bits;
    recent = {digit, recent.high, recent.middle, column};
    if (digit != 0) kept = recent;
  }
  return sum_of_limbs(3, 2 * Limbs<double>::unit + limb_bits * (kept.column - 2), [&](int k) {
    return k == 0 ? kept.low : k == 1 ? kept.middle : kept.high;
  });
}

/// a / b or its square root, for b other than zero.
template <class Math>
OGIVE_DEVICE double quotient_of(const Binary& a, const Binary& b, bool root) {
  if (a.mantissa == 0) return 0;
  constexpr std::uint64_t low_bits = 0x7FF;  // those of a mantissa that float64 cannot hold
  int exponent = a.exponent - b.exponent;
  const bool doubles = root && (exponent & 1) != 0;
  const auto high = [](const Binary& x) { return static_cast<double>(x.mantissa & ~low_bits); };
  const auto low = [](const Binary& x) { return static_cast<double>(x.mantissa & low_bits); };
  double first = high(a) / high(b);
  double second = Math::fma(-first, low(b), Math::fma(-first, high(b), high(a)) + low(a)) / high(b);
  if (root) {
    const double square = doubles ? first + first : first;
    first = Math::sqrt(square);
    second = (Math::fma(-first, first, square) + (doubles ? second + second : second)) / (first + first);
    exponent = (exponent - (doubles ? 1 : 0)) / 2;
  }
  const auto bits = bit_cast<std::uint64_t>(first + second);
  return rounded({false, a.negative != b.negative,
                  exponent + static_cast<int>(bits >> 52U) - exponent_bias<double>,
                  bits << 11U | std::uint64_t{1} << 63U});
}

}  // namespace ogive::detail
