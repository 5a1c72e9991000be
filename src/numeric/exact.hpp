#pragma once

#include <cmath>
#include <compare>
#include <concepts>
#include <cstdint>
#include <iosfwd>
#include <limits>
#include <numbers>
#include <type_traits>
#include <variant>

#include "numeric/soft_float.hpp"
#include "ogive/range.hpp"

namespace ogive::detail {

/// A float that holds every float64, int64 and uint64 exactly, and in which no product of a few of them
/// overflows or underflows. It has 64 significant bits, and the same results on every machine. Host only.
///
/// Its functions are those of <cmath>, and are called without `std::`.
class OGIVE_INTERNAL_EXPORT Exact {
#if defined(__linux__) && defined(__x86_64__)
  using Value = long double;  // the x87 unit, which is faster than its imitation
#else
  using Value = SoftFloat;
#endif
  /// The 64-bit type that holds every T.
  template <class T>
  using Widest = std::conditional_t<std::is_floating_point_v<T>, double,
                                    std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>>;

 public:
  Exact() = default;
  template <std::integral T>
  Exact(T value) : value_(static_cast<Widest<T>>(value)) {}
  Exact(double value) : value_(value) {}
  Exact(WideReal value);

  explicit operator double() const { return static_cast<double>(value_); }
  /// Rounds toward zero. The result must fit.
  template <std::integral T>
  explicit operator T() const {
    return static_cast<T>(static_cast<Widest<T>>(value_));
  }
  /// Keeps every digit, but not the range beyond float64's.
  WideReal wide_real() const;

  Exact operator-() const { return of(-value_); }
  friend Exact operator+(Exact a, Exact b) { return of(a.value_ + b.value_); }
  friend Exact operator-(Exact a, Exact b) { return of(a.value_ - b.value_); }
  friend Exact operator*(Exact a, Exact b) { return of(a.value_ * b.value_); }
  friend Exact operator/(Exact a, Exact b) { return of(a.value_ / b.value_); }
  Exact& operator+=(Exact b) { return *this = *this + b; }
  Exact& operator-=(Exact b) { return *this = *this - b; }
  Exact& operator*=(Exact b) { return *this = *this * b; }
  Exact& operator/=(Exact b) { return *this = *this / b; }
  friend bool operator==(Exact a, Exact b) { return a.value_ == b.value_; }
  friend std::partial_ordering operator<=>(Exact a, Exact b) { return a.value_ <=> b.value_; }

  friend bool isnan(Exact x) { return (x <=> 0) == std::partial_ordering::unordered; }
  friend bool isinf(Exact x) { return abs(x) == std::numeric_limits<double>::infinity(); }
  friend bool isfinite(Exact x) { return abs(x) < std::numeric_limits<double>::infinity(); }

  friend Exact abs(Exact x) {
    using std::abs;
    return of(abs(x.value_));
  }
  friend Exact sqrt(Exact x) {
    using std::sqrt;
    return of(sqrt(x.value_));
  }
  friend Exact floor(Exact x) {
    using std::floor;
    return of(floor(x.value_));
  }
  friend Exact ldexp(Exact x, int exponent) {
    using std::ldexp;
    return of(ldexp(x.value_, exponent));
  }
  friend int ilogb(Exact x) {
    using std::ilogb;
    return ilogb(x.value_);
  }

  friend Exact ceil(Exact x) { return -floor(-x); }
  friend Exact round(Exact x) {
    if (x < 0) return -round(-x);
    return floor(x) + (x - floor(x) >= 0.5 ? 1 : 0);
  }
  friend Exact frexp(Exact x, int* exponent) {
    *exponent = x != 0 && isfinite(x) ? ilogb(x) + 1 : 0;
    return ldexp(x, -*exponent);
  }

  // The C library's own versions of these differ between machines. Each is within a few units in the last
  // place.
  friend Exact log(Exact x) { return x.logarithm(); }
  friend Exact exp(Exact x) { return x.exponential(); }
  /// For |x| <= pi / 2.
  friend Exact sin(Exact x) { return x.sine(); }
  /// For positive `base`. The error grows with |log(result)|.
  friend Exact pow(Exact base, Exact exponent) { return exp(exponent * log(base)); }

  // Each is the float64 constant and its rounding error.
  static Exact pi() { return Exact{std::numbers::pi} + 0x1.1a62633145c07p-53; }
  static Exact ln2() { return Exact{std::numbers::ln2} + 0x1.abc9e3b39803fp-56; }

  /// Writes every digit of a 64-bit integer, and any other number as a float64 would be written.
  friend std::ostream& operator<<(std::ostream& stream, Exact x) { return x.write(stream); }

 private:
  static Exact of(Value value) {
    Exact made;
    made.value_ = value;
    return made;
  }

  Exact logarithm() const;
  Exact exponential() const;
  Exact sine() const;
  std::ostream& write(std::ostream& stream) const;

  Value value_{};
};

inline Exact exact(const Number& number) {
  return std::visit([](auto value) { return Exact{value}; }, number);
}

}  // namespace ogive::detail
