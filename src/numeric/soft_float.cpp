#include "numeric/soft_float.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

namespace ogive::detail {
namespace {

/// The limits of a binary float.
struct Precision {
  int digits;
  int least_scale;  ///< the exponent of its smallest positive value
};
constexpr Precision float64{53, -1074};
constexpr Precision extended{64, -16445};
constexpr int greatest_exponent = 16383;

int width_of(UInt128 x) {
  const auto high = static_cast<std::uint64_t>(x >> 64);
  return high != 0 ? 64 + bit_width(high) : bit_width(static_cast<std::uint64_t>(x));
}

/// Rounds magnitude * 2^scale, which is not zero, to `precision`. Returns the new magnitude and scale.
std::pair<UInt128, int> rounded(UInt128 magnitude, int scale, Precision precision) {
  const int dropped = std::max(width_of(magnitude) - precision.digits, precision.least_scale - scale);
  if (dropped <= 0) return {magnitude, scale};
  if (dropped > 128) return {0, 0};
  const UInt128 kept = magnitude >> 1 >> (dropped - 1);
  const UInt128 fraction = magnitude << (128 - dropped);
  constexpr UInt128 half = UInt128{1} << 127;
  const bool up = fraction > half || (fraction == half && static_cast<std::uint64_t>(kept) % 2 == 1);
  return {kept + (up ? 1 : 0), scale + dropped};
}

/// Appends two bits to the whole part of a quotient or root, which say how its fraction is to be rounded.
UInt128 with_fraction(UInt128 whole, bool over_half, bool inexact) {
  return whole << 2 | (over_half ? 2U : 0U) | (inexact ? 1U : 0U);
}

}  // namespace

SoftFloat::SoftFloat(bool negative, UInt128 magnitude, int scale) : sign_(negative ? -0.0F : 0.0F) {
  if (magnitude == 0) return;
  const auto [kept, kept_scale] = rounded(magnitude, scale, extended);
  const int width = width_of(kept);
  if (width == 0) return;
  const bool overflows = kept_scale + width - 1 > greatest_exponent;
  sign_ = std::copysign(overflows ? std::numeric_limits<float>::infinity() : 1.0F, sign_);
  if (overflows) return;
  mantissa_ = static_cast<std::uint64_t>(kept << (128 - width) >> 64);
  scale_ = kept_scale + width - 64;
}

SoftFloat::SoftFloat(double value) {
  if (value == 0 || !std::isfinite(value)) {
    sign_ = static_cast<float>(value);
    return;
  }
  int exponent = 0;
  mantissa_ = static_cast<std::uint64_t>(std::frexp(std::abs(value), &exponent) * 0x1p53) << 11U;
  scale_ = exponent - 64;
  sign_ = value < 0 ? -1.0F : 1.0F;
}

SoftFloat::SoftFloat(std::int64_t value)
    : SoftFloat(value < 0, value < 0 ? 0 - static_cast<std::uint64_t>(value) : value, 0) {}

SoftFloat::SoftFloat(std::uint64_t value) : SoftFloat(false, value, 0) {}

SoftFloat::operator double() const {
  if (!is_ordinary()) return sign_;
  const auto [kept, scale] = rounded(mantissa_, scale_, float64);
  return sign_ * std::ldexp(static_cast<double>(static_cast<std::uint64_t>(kept)), scale);
}

SoftFloat::operator std::uint64_t() const {
  const std::uint64_t whole = scale_ > 0 || scale_ <= -64 ? 0 : mantissa_ >> -scale_;
  return is_negative() ? 0 - whole : whole;
}

bool SoftFloat::is_negative() const {
  return std::signbit(sign_);
}

SoftFloat SoftFloat::operator-() const {
  SoftFloat negated = *this;
  negated.sign_ = -sign_;
  return negated;
}

SoftFloat SoftFloat::operator+(SoftFloat other) const {
  if (is_ordinary() && other.sign_ == 0) return *this;
  if (other.is_ordinary() && sign_ == 0) return other;
  if (!is_ordinary() || !other.is_ordinary()) return SoftFloat(double{sign_ + other.sign_});
  if (std::pair(scale_, mantissa_) < std::pair(other.scale_, other.mantissa_)) return other + *this;
  const int gap = std::min(scale_ - other.scale_, 127);
  const UInt128 larger = UInt128{mantissa_} << 63;
  const UInt128 unshifted = UInt128{other.mantissa_} << 63;
  const UInt128 smaller = unshifted >> gap | (unshifted >> gap << gap != unshifted ? 1U : 0U);
  const UInt128 sum = sign_ == other.sign_ ? larger + smaller : larger - smaller;
  return {is_negative() && sum != 0, sum, scale_ - 63};
}

SoftFloat SoftFloat::operator*(SoftFloat other) const {
  if (!is_ordinary() || !other.is_ordinary()) return SoftFloat(double{sign_ * other.sign_});
  return {sign_ != other.sign_, UInt128{mantissa_} * other.mantissa_, scale_ + other.scale_};
}

SoftFloat SoftFloat::operator/(SoftFloat other) const {
  if (!is_ordinary() || !other.is_ordinary()) return SoftFloat(double{sign_ / other.sign_});
  const UInt128 dividend = UInt128{mantissa_} << 64;
  const UInt128 whole = dividend / other.mantissa_;
  const UInt128 rest = dividend - whole * other.mantissa_;
  return {sign_ != other.sign_, with_fraction(whole, rest + rest > other.mantissa_, rest != 0),
          scale_ - other.scale_ - 66};
}

std::partial_ordering SoftFloat::operator<=>(SoftFloat other) const {
  if (!is_ordinary() || sign_ != other.sign_) return sign_ <=> other.sign_;
  const std::strong_ordering by_size =
      std::pair(scale_, mantissa_) <=> std::pair(other.scale_, other.mantissa_);
  return is_negative() ? 0 <=> by_size : by_size;
}

SoftFloat SoftFloat::square_root() const {
  if (!is_ordinary() || is_negative()) return SoftFloat(double{std::sqrt(sign_)});
  const int shift = scale_ % 2 == 0 ? 64 : 63;
  const UInt128 square = UInt128{mantissa_} << shift;
  std::uint64_t root = 0;
  for (std::uint64_t bit = std::uint64_t{1} << 63U; bit != 0; bit /= 2) {
    if (UInt128{root | bit} * (root | bit) <= square) root |= bit;
  }
  const UInt128 rest = square - UInt128{root} * root;
  return {false, with_fraction(root, rest > root, rest != 0), (scale_ - shift) / 2 - 2};
}

SoftFloat SoftFloat::rounded_down() const {
  if (!is_ordinary() || scale_ >= 0) return *this;
  const SoftFloat whole(is_negative(), scale_ <= -64 ? 0 : mantissa_ >> -scale_, 0);
  return whole > *this ? whole - SoftFloat(1.0) : whole;
}

SoftFloat SoftFloat::scaled(int exponent) const {
  constexpr int past_either_end = 4 * greatest_exponent;
  if (!is_ordinary()) return *this;
  return {is_negative(), mantissa_, scale_ + std::clamp(exponent, -past_either_end, past_either_end)};
}

int SoftFloat::binary_exponent() const {
  return is_ordinary() ? scale_ + 63 : std::ilogb(sign_);
}

}  // namespace ogive::detail
