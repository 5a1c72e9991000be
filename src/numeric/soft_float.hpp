#pragma once

#include <compare>
#include <cstdint>

#include "ogive/detail/export.hpp"
#include "system/int128.hpp"

namespace ogive::detail {

/// The x87 unit's extended float, in integer arithmetic: 64 significant bits and a 15-bit exponent. Every
/// operation rounds to nearest, ties to even, and so has that unit's bits.
class OGIVE_INTERNAL_EXPORT SoftFloat {
 public:
  SoftFloat() = default;
  explicit SoftFloat(double value);
  explicit SoftFloat(std::int64_t value);
  explicit SoftFloat(std::uint64_t value);

  explicit operator double() const;
  /// These two round toward zero. The result must fit.
  explicit operator std::uint64_t() const;
  explicit operator std::int64_t() const { return static_cast<std::int64_t>(operator std::uint64_t()); }

  SoftFloat operator-() const;
  SoftFloat operator+(SoftFloat other) const;
  SoftFloat operator-(SoftFloat other) const { return *this + -other; }
  SoftFloat operator*(SoftFloat other) const;
  SoftFloat operator/(SoftFloat other) const;
  std::partial_ordering operator<=>(SoftFloat other) const;
  bool operator==(SoftFloat other) const { return std::is_eq(*this <=> other); }

  // As in <cmath>.
  friend SoftFloat abs(SoftFloat x) { return x.is_negative() ? -x : x; }
  friend SoftFloat sqrt(SoftFloat x) { return x.square_root(); }
  friend SoftFloat floor(SoftFloat x) { return x.rounded_down(); }
  friend SoftFloat ldexp(SoftFloat x, int exponent) { return x.scaled(exponent); }
  friend int ilogb(SoftFloat x) { return x.binary_exponent(); }

 private:
  /// The float nearest to magnitude * 2^scale. If digits were cut from `magnitude`, its last bit must be set.
  SoftFloat(bool negative, UInt128 magnitude, int scale);

  bool is_ordinary() const { return mantissa_ != 0; }
  bool is_negative() const;
  SoftFloat square_root() const;
  SoftFloat rounded_down() const;
  SoftFloat scaled(int exponent) const;
  int binary_exponent() const;

  /// A finite number other than zero is sign_ * mantissa_ * 2^scale_, with the mantissa's top bit set. Any
  /// other has a mantissa of 0, and is sign_ itself. So the hardware can work out the special cases.
  std::uint64_t mantissa_ = 0;
  int scale_ = 0;
  float sign_ = 0;
};

}  // namespace ogive::detail
