#pragma once

// 128-bit integers: the compiler's own, or a pair of words where it has none, as in MSVC and SYCL's kernels.

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "ogive/detail/portable.hpp"

namespace ogive::detail {

/// A 128-bit integer in two's complement, which is signed if High is. Its arithmetic wraps round.
template <class High>
struct TwoWords {
  std::uint64_t low;
  High high;

  TwoWords() = default;
  template <std::integral T>
  OGIVE_PORTABLE constexpr TwoWords(T value) : low(static_cast<std::uint64_t>(value)), high(0) {
    if constexpr (std::is_signed_v<T>) high = static_cast<High>(value < 0 ? -1 : 0);
  }
  template <std::integral T>
  OGIVE_PORTABLE constexpr explicit operator T() const {
    return static_cast<T>(low);
  }

  friend OGIVE_PORTABLE constexpr bool operator==(TwoWords a, TwoWords b) {
    return a.high == b.high && a.low == b.low;
  }
  friend OGIVE_PORTABLE constexpr bool operator<(TwoWords a, TwoWords b) {
    return a.high != b.high ? a.high < b.high : a.low < b.low;
  }
  friend OGIVE_PORTABLE constexpr bool operator>(TwoWords a, TwoWords b) { return b < a; }
  friend OGIVE_PORTABLE constexpr bool operator<=(TwoWords a, TwoWords b) { return !(b < a); }
  friend OGIVE_PORTABLE constexpr bool operator>=(TwoWords a, TwoWords b) { return !(a < b); }

  friend OGIVE_PORTABLE constexpr TwoWords operator|(TwoWords a, TwoWords b) {
    return of(a.top() | b.top(), a.low | b.low);
  }
  friend OGIVE_PORTABLE constexpr TwoWords operator^(TwoWords a, TwoWords b) {
    return of(a.top() ^ b.top(), a.low ^ b.low);
  }
  /// Either shift is by 0 to 127 bits.
  friend OGIVE_PORTABLE constexpr TwoWords operator<<(TwoWords a, int bits) {
    if (bits >= 64) return of(a.low << (bits - 64), 0);
    return of(a.top() << bits | a.low >> 1U >> (63 - bits), a.low << bits);
  }
  friend OGIVE_PORTABLE constexpr TwoWords operator>>(TwoWords a, int bits) {
    if (bits >= 64) return a.high >> (bits - 64);
    return of(a.high >> bits, a.low >> bits | a.top() << 1U << (63 - bits));
  }

  friend OGIVE_PORTABLE constexpr TwoWords operator+(TwoWords a, TwoWords b) {
    return of(a.top() + b.top() + (a.low + b.low < a.low ? 1 : 0), a.low + b.low);
  }
  friend OGIVE_PORTABLE constexpr TwoWords operator-(TwoWords a, TwoWords b) {
    return of(a.top() - b.top() - (a.low < b.low ? 1 : 0), a.low - b.low);
  }
  OGIVE_PORTABLE constexpr TwoWords operator-() const { return 0 - *this; }
  OGIVE_PORTABLE constexpr TwoWords& operator+=(TwoWords b) { return *this = *this + b; }
  OGIVE_PORTABLE constexpr TwoWords& operator>>=(int bits) { return *this = *this >> bits; }
  OGIVE_PORTABLE constexpr TwoWords& operator-=(TwoWords b) { return *this = *this - b; }

  friend constexpr TwoWords operator*(TwoWords a, TwoWords b) {
    const std::uint64_t x[] = {a.low & UINT32_MAX, a.low >> 32U};
    const std::uint64_t y[] = {b.low & UINT32_MAX, b.low >> 32U};
    const TwoWords middle = TwoWords{x[0] * y[1]} + x[1] * y[0];
    return of(a.top() * b.low + a.low * b.top() + x[1] * y[1], x[0] * y[0]) + (middle << 32);
  }

  /// Long division, which rounds toward zero.
  friend constexpr TwoWords operator/(TwoWords a, TwoWords b) {
    const TwoWords<std::uint64_t> divisor = b.magnitude();
    TwoWords<std::uint64_t> rest = a.magnitude();
    TwoWords quotient = 0;
    for (int bit = 127; bit >= 0; --bit) {
      if ((rest >> bit) < divisor) continue;
      rest -= divisor << bit;
      quotient += TwoWords{1} << bit;
    }
    return (a < 0) == (b < 0) ? quotient : -quotient;
  }
  friend constexpr TwoWords operator%(TwoWords a, TwoWords b) { return a - a / b * b; }

  OGIVE_PORTABLE static constexpr TwoWords of(std::uint64_t high_word, std::uint64_t low_word) {
    TwoWords both = low_word;
    both.high = static_cast<High>(high_word);
    return both;
  }

 private:
  OGIVE_PORTABLE constexpr std::uint64_t top() const { return static_cast<std::uint64_t>(high); }

  constexpr TwoWords<std::uint64_t> magnitude() const {
    const TwoWords positive = *this < 0 ? -*this : *this;
    return TwoWords<std::uint64_t>::of(positive.top(), positive.low);
  }
};

// Every compiler for Windows takes MSVC's way, so that the tests under Wine cover it.
#ifdef _WIN32
using Int128 = TwoWords<std::int64_t>;
using UInt128 = TwoWords<std::uint64_t>;
#else
__extension__ using Int128 = __int128;
__extension__ using UInt128 = unsigned __int128;
#endif

}  // namespace ogive::detail
