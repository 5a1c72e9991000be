#pragma once

// A key is an unsigned integer that sorts as the sample's value does. Consecutive values have consecutive
// keys, -0 comes just before +0, and every NaN comes before every number. Keys compare exactly on any device,
// even one that flushes denormals.

#include <cstdint>
#include <type_traits>

#include "numeric/floats.hpp"
#include "ogive/detail/portable.hpp"
#include "ogive/dtype.hpp"

namespace ogive::detail {

/// Converts between the bits of one dtype's values and their keys.
template <class Key>
struct KeyCode {
  static constexpr Key sign = Key{1} << (8 * sizeof(Key) - 1);

  Key flip = 0;           ///< the sign bit, for a signed type
  Key negative_flip = 0;  ///< the other bits, for a float: negative magnitudes sort in reverse
  Key rotation = 0;       ///< the number of positive NaNs, which wrap round to the lowest keys
  Key first_number = 0;   ///< lower keys are NaN or NaT
  Key infinities = 0;     ///< of each sign: 1 or 0

  OGIVE_PORTABLE static constexpr KeyCode for_float(Key nans, bool infinite = true) {
    return {sign, static_cast<Key>(sign - 1), nans, static_cast<Key>(2 * nans), infinite};
  }

  static KeyCode of(DType dtype) {
    if (is_floating(dtype)) return for_float(static_cast<Key>(nans_of(dtype)), has_infinity(dtype));
    return {.flip = is_signed_integer(dtype) ? sign : Key{0}, .first_number = dtype == DType::time64};
  }

  OGIVE_PORTABLE constexpr Key key(Key bits) const {
    const auto negative =
        static_cast<Key>(static_cast<std::make_signed_t<Key>>(bits) >> (8 * sizeof(Key) - 1));
    return static_cast<Key>((bits ^ flip ^ (negative & negative_flip)) + rotation);
  }

  /// The keys of the finite values run from this one to last_finite().
  OGIVE_PORTABLE constexpr Key first_finite() const { return static_cast<Key>(first_number + infinities); }
  OGIVE_PORTABLE constexpr Key last_finite() const { return static_cast<Key>(~Key{0} - infinities); }

  OGIVE_PORTABLE constexpr Key bits(Key key) const {
    const auto flipped = static_cast<Key>(static_cast<Key>(key - rotation) ^ flip);
    return (flipped & sign) != 0 ? static_cast<Key>(flipped ^ negative_flip) : flipped;
  }
};

template <class Real>
OGIVE_PORTABLE constexpr KeyCode<BitsOf<Real>> float_code() {
  return KeyCode<BitsOf<Real>>::for_float((BitsOf<Real>{1} << mantissa_bits<Real>)-1);
}

/// KeyCode for a dtype of any width up to Key's, so that one kernel serves them all. The keys are the same.
template <class Key>
struct WideKeyCode {
  KeyCode<Key> at_top;  ///< for bits that have been shifted to the top of a Key
  std::uint32_t shift;
  Key first_number;

  static WideKeyCode of(DType dtype) {
    const auto shift = static_cast<std::uint32_t>(8 * (sizeof(Key) - size_of(dtype)));
    KeyCode<Key> code = KeyCode<Key>::of(dtype);
    code.rotation <<= shift;
    return {code, shift, code.first_number};
  }

  OGIVE_PORTABLE Key last_key() const { return ~Key{0} >> shift; }
  OGIVE_PORTABLE Key key(Key bits) const { return at_top.key(bits << shift) >> shift; }
  OGIVE_PORTABLE Key bits(Key key) const { return at_top.bits(key << shift) >> shift; }
};

/// Converts the bits of one dtype's values to keys that sort as their absolute values do.
template <class Key>
struct MagnitudeCode {
  static constexpr Key sign = KeyCode<Key>::sign;

  Key kept;      ///< every bit but a float's sign
  Key negated;   ///< the sign bit, for a signed integer
  Key greatest;  ///< the key of the greatest finite value

  static MagnitudeCode of(DType dtype) {
    constexpr auto all = static_cast<Key>(~Key{0});
    if (!is_floating(dtype)) return {all, is_signed_integer(dtype) ? sign : Key{0}, all};
    const auto code = KeyCode<Key>::of(dtype);
    return {static_cast<Key>(sign - 1), 0, static_cast<Key>(sign - 1 - code.rotation - code.infinities)};
  }

  OGIVE_PORTABLE Key key(Key bits) const {
    return static_cast<Key>((bits & negated) != 0 ? 0 - bits : bits & kept);
  }
  /// Whether a key's value is finite and not zero.
  OGIVE_PORTABLE bool counts(Key key) const { return static_cast<Key>(key - 1) < greatest; }
};

/// The minimum and maximum of a set of keys. Empty by default; `+` is the union.
struct KeyRange {
  std::uint64_t lowest = ~std::uint64_t{0};
  std::uint64_t highest = 0;

  OGIVE_PORTABLE KeyRange operator+(KeyRange other) const {
    return {lesser(lowest, other.lowest), greater(highest, other.highest)};
  }
};

}  // namespace ogive::detail
