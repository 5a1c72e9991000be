#pragma once

// Finds a sample's bin, the same way on every back end.
//
// Thresholds cut the keys of a sample type into slots: one for each bin that the type can reach, and one at
// each end for samples outside the axis. thresholds[s] is the lowest key of slot s. Arithmetic on a sample
// gives a guess: a fixed-point number whose integer part is a slot that is never too low, and whose fraction
// shows whether the guess is uncertain, that is, may be too high. Only then are thresholds read. The guess is
// monotone in the key, so bin_plan.cpp proves all this by evaluating it at each threshold and just below.

#include <cstdint>
#include <type_traits>

#include "numeric/floats.hpp"
#include "numeric/keys.hpp"
#include "ogive/detail/portable.hpp"

namespace ogive::detail {

enum class Method : std::uint8_t {
  even,             ///< the scaled value is the guess
  guided_by_value,  ///< the scaled value, corrected by the guide table
  guided_by_key,    ///< the key's top bits (a logarithmic scale for floats), corrected by the guide table
};

/// The bits of a position that a guide table corrects. With at least slots / 4 entries, a guess fits 31 bits.
inline constexpr int guided_position_bits = 28;

/// The type that a Sample is converted to for finding its slot. Signed integers are treated as unsigned bits.
template <class Sample>
using ValueOf = std::conditional_t<std::is_class_v<Sample>, float,
                                   std::conditional_t<(sizeof(Sample) < 4), std::uint32_t, Sample>>;

template <class Sample>
OGIVE_PORTABLE ValueOf<Sample> value_of(Sample sample) {
  if constexpr (std::is_class_v<Sample>) {
    return widen(sample);
  } else {
    return sample;
  }
}

/// The constants and tables that find slots on one axis. Value is float, double, uint32_t or uint64_t.
template <class Value>
struct Locator {
  using Key = BitsOf<Value>;
  using Real = std::conditional_t<std::is_same_v<Value, double>, double, float>;
  static constexpr bool floating = std::is_floating_point_v<Value>;
  /// Set in a guess whose guide entry covers several thresholds. That guess may be several slots too high.
  static constexpr std::uint32_t crowded = 1U << 31U;

  Method method = Method::even;
  Key flip = 0;  ///< the sign bit of a signed integer sample

  Key key_low = 0;  ///< keys are clamped to [key_low, key_high], then cut to 30 bits or fewer
  Key key_high = 0;
  int key_shift = 0;
  bool unit_steps = false;  ///< each key is a slot: no scaling and no thresholds

  Real origin = 0;  ///< values become (value - origin) * scale, clamped to [low, high]
  Real scale = 0;
  Real low = 0;
  Real high = 0;

  std::int32_t offset = 0;
  int fraction_bits = 0;
  int guide_shift = 0;               ///< turns a position into the index of its guide entry
  std::uint32_t uncertain_mask = 0;  ///< the fraction's bits and `crowded`
  std::int32_t uncertain_band = 0;   ///< a guess with a fraction below this is uncertain

  const Key* thresholds = nullptr;
  const std::uint32_t* guide = nullptr;

  OGIVE_PORTABLE Key key(Value value) const {
    if constexpr (floating) {
      return float_code<Value>().key(bit_cast<Key>(value));
    } else {
      return value ^ flip;
    }
  }

  OGIVE_PORTABLE std::int32_t key_position(Value value) const {
    return static_cast<std::int32_t>((clamp(key(value), key_low, key_high) - key_low) >> key_shift);
  }

  OGIVE_PORTABLE std::int32_t scaled_position(Value value) const {
    if constexpr (floating) {
      return static_cast<std::int32_t>(clamp((value - origin) * scale, low, high)) + offset;
    } else {
      const std::int32_t pos = key_position(value);
      return (unit_steps ? pos : static_cast<std::int32_t>(static_cast<float>(pos) * scale)) + offset;
    }
  }

  OGIVE_PORTABLE std::int32_t position(Method how, Value value) const {
    return how == Method::guided_by_key ? key_position(value) : scaled_position(value);
  }

  OGIVE_PORTABLE std::uint32_t guess(Method how, Value value) const {
    const auto pos = static_cast<std::uint32_t>(position(how, value));
    return how == Method::even ? pos : pos + guide[pos >> guide_shift];
  }

  OGIVE_PORTABLE bool is_uncertain(std::uint32_t guess) const {
    return static_cast<std::int32_t>(guess & uncertain_mask) < uncertain_band;
  }

  /// The slot of `key`, known to be `above` or lower. Exponential search, in O(log distance) steps.
  OGIVE_PORTABLE std::uint32_t search_down(Key key, std::uint32_t above) const {
    std::uint32_t below = above;
    for (std::uint32_t step = 1; key < thresholds[below]; step *= 2) {
      above = below - 1;
      below = below > step ? below - step : 0;
    }
    while (below < above) {
      const std::uint32_t middle = (below + above + 1) / 2;
      if (key < thresholds[middle]) {
        above = middle - 1;
      } else {
        below = middle;
      }
    }
    return below;
  }

  /// The slot of a value whose guess is uncertain.
  OGIVE_PORTABLE std::uint32_t resolve(Method how, Value value, std::uint32_t guess) const {
    if (how != Method::even && (guess & crowded) != 0)
      return search_down(key(value), (guess ^ crowded) >> fraction_bits);
    const std::uint32_t slot = guess >> fraction_bits;
    return slot - (key(value) < thresholds[slot] ? 1 : 0);
  }

  OGIVE_PORTABLE std::uint32_t slot(Value value) const {
    const std::uint32_t first = guess(method, value);
    return is_uncertain(first) ? resolve(method, value, first) : first >> fraction_bits;
  }

  // The remaining members are for planning, on the host or on a device.

  OGIVE_PORTABLE Value value_at(Key at) const {
    if constexpr (floating) {
      return bit_cast<Value>(float_code<Value>().bits(at));
    } else {
      return at ^ flip;
    }
  }

  OGIVE_PORTABLE std::uint32_t position_at(Key at) const {
    return static_cast<std::uint32_t>(position(method, value_at(at)));
  }

  OGIVE_PORTABLE void set_fraction_bits(int bits) {
    fraction_bits = guide_shift = bits;
    uncertain_mask = crowded | ((1U << bits) - 1);
  }

  /// Maps the keys from `first` to `last` onto positions of `bits` bits. For samples outside, it includes
  /// `margin` more keys above and `margin` + 1 below.
  OGIVE_PORTABLE void span_keys(Key first, Key last, Key margin, int bits) {
    key_low = first - lesser<Key>(first, margin + 1);
    key_high = last + lesser<Key>(~last, margin);
    key_shift = greater(0, bit_width(key_high - key_low) - bits);
  }

  /// The correction to add to positions that index guide `entry`. `slot` has the last threshold in or before
  /// the entry. If the entry has one threshold, the sum carries into `slot` exactly at that threshold.
  OGIVE_PORTABLE std::uint32_t correction(std::uint32_t entry, std::uint32_t slot) const {
    const std::uint32_t start = entry << fraction_bits;
    const auto inside = [&](std::uint32_t s) {
      return thresholds[s] != 0 && position_at(thresholds[s] - 1) >= start;
    };
    if (!inside(slot)) return (slot << fraction_bits) - start;
    return (slot << fraction_bits) - (inside(slot - 1) ? start - crowded : position_at(thresholds[slot]));
  }
};

/// The locator whose slots are the values of a byte.
inline Locator<std::uint32_t> byte_locator() {
  return {.key_high = UINT8_MAX, .unit_steps = true};
}

/// Calls `visit` with the locator's method as a compile-time constant, so that kernels need not branch on it.
template <class Value, class Visit>
void with_method(const Locator<Value>& locator, Visit visit) {
  if (locator.method == Method::even) return visit(std::integral_constant<Method, Method::even>{});
  if constexpr (Locator<Value>::floating) {
    if (locator.method == Method::guided_by_value)
      return visit(std::integral_constant<Method, Method::guided_by_value>{});
  }
  visit(std::integral_constant<Method, Method::guided_by_key>{});
}

/// Maps slots to bins.
struct SlotMap {
  std::uint32_t slots = 0;
  std::uint32_t bins = 0;
  std::int32_t first_bin = 0;  ///< the bin of slot 0: -1 when that slot is below the axis

  /// Returns `bins` or more for a slot outside the axis.
  OGIVE_PORTABLE std::uint32_t bin(std::uint32_t slot) const {
    return slot + static_cast<std::uint32_t>(first_bin);
  }
};

}  // namespace ogive::detail
