// The steps of Locator::slot on whole vectors, compiled once for each of Highway's
// targets. The arithmetic must give the scalar version's bits, on which the plan was proved.

#if defined(OGIVE_CPU_SIMD_LOCATE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OGIVE_CPU_SIMD_LOCATE_INL
#undef OGIVE_CPU_SIMD_LOCATE_INL
#else
#define OGIVE_CPU_SIMD_LOCATE_INL
#endif

#include <hwy/highway.h>

#include <array>

#include "axis/locator.hpp"
#include "runtime/cpu/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace ogive::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
using detail::Locator;
using detail::Method;

/// The samples whose doubts fill one word.
constexpr std::size_t group_samples = 64;

template <class Value>
struct Lanes {
  using Key = detail::BitsOf<Value>;
  using SignedKey = std::make_signed_t<Key>;
  static constexpr bool wide = sizeof(Value) == 8;
  static constexpr hn::CappedTag<Value, cache_line_bytes / sizeof(Value)> values{};
  static constexpr hn::Rebind<Key, decltype(values)> keys{};
  static constexpr hn::Rebind<SignedKey, decltype(values)> signed_keys{};
  static constexpr hn::Rebind<std::int32_t, decltype(values)> ints{};
  static constexpr hn::Rebind<std::uint32_t, decltype(values)> words{};
  static constexpr hn::Rebind<float, decltype(values)> floats{};
  /// Two vectors of wide values give one of guesses.
  static constexpr bool paired = wide && HWY_TARGET != HWY_SCALAR;
  static constexpr hn::CappedTag<std::int32_t, cache_line_bytes / 4> guesses{};
  using Values = hn::Vec<decltype(values)>;
  using Keys = hn::Vec<decltype(keys)>;
  using Ints = hn::Vec<decltype(ints)>;

  static HWY_INLINE Ints low_words(Keys v) {
    if constexpr (wide) {
      return hn::BitCast(ints, hn::TruncateTo(words, v));
    } else {
      return hn::BitCast(ints, v);
    }
  }

  static HWY_INLINE Keys key(const Locator<Value>& locator, Values v) {
    if constexpr (Locator<Value>::floating) {
      constexpr auto code = detail::float_code<Value>();
      const Keys negative = hn::BitCast(keys, hn::BroadcastSignBit(hn::BitCast(signed_keys, v)));
      const Keys flipped = hn::Xor(hn::BitCast(keys, v), hn::Or(negative, hn::Set(keys, code.flip)));
      return hn::Add(flipped, hn::Set(keys, code.rotation));
    } else {
      return hn::Xor(v, hn::Set(keys, locator.flip));
    }
  }

  static HWY_INLINE Ints key_position(const Locator<Value>& locator, Values v) {
    const Keys low = hn::Set(keys, locator.key_low);
    const Keys clamped = hn::Min(hn::Max(key(locator, v), low), hn::Set(keys, locator.key_high));
    return low_words(hn::ShiftRightSame(hn::Sub(clamped, low), locator.key_shift));
  }

  /// Highway's conversions spend more instructions on values that the clamp has ruled out.
  template <class Reals>
  static HWY_INLINE Ints truncate(Reals v) {
    if constexpr (std::is_same_v<hn::TFromV<Reals>, double>) {
#if HWY_TARGET == HWY_AVX2
      return Ints{_mm256_cvttpd_epi32(v.raw)};
#else
      return hn::DemoteTo(ints, v);
#endif
    } else {
#if HWY_TARGET == HWY_AVX2
      if constexpr (!wide) return Ints{_mm256_cvttps_epi32(v.raw)};
#endif
      return hn::ConvertTo(ints, v);
    }
  }

  /// Without the locator's offset.
  static HWY_INLINE Ints scaled_position(const Locator<Value>& locator, Values v) {
    if constexpr (Locator<Value>::floating) {
      const Values scaled =
          hn::Mul(hn::Sub(v, hn::Set(values, locator.origin)), hn::Set(values, locator.scale));
      const Values low = hn::Set(values, locator.low);
#if HWY_ARCH_X86 && HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
      const Values raised = hn::Max(scaled, low);  // here NaN gives the second operand
#else
      const Values raised = hn::IfThenElse(hn::Gt(scaled, low), scaled, low);
#endif
      return truncate(hn::Min(raised, hn::Set(values, locator.high)));
    } else {
      if (locator.unit_steps) return key_position(locator, v);
      const auto position = hn::ConvertTo(floats, key_position(locator, v));
      return truncate(hn::Mul(position, hn::Set(floats, locator.scale)));
    }
  }

  template <Method How>
  static HWY_INLINE auto guess(const Locator<Value>& locator, const Value* from) {
    const auto position = [&](const Value* at) HWY_ATTR {
      const Values v = hn::LoadU(values, at);
      return How == Method::guided_by_key ? key_position(locator, v) : scaled_position(locator, v);
    };
    hn::Vec<decltype(guesses)> place;
    if constexpr (paired) {
      place =
          Combine(guesses, position(from + hn::Lanes(values)), position(from));  // Highway's, if it has one
    } else {
      place = position(from);
    }
    if constexpr (How != Method::guided_by_key) place = hn::Add(place, hn::Set(guesses, locator.offset));
    if constexpr (How == Method::even) return place;
    const auto* guide = reinterpret_cast<const std::int32_t*>(locator.guide);
    return hn::Add(place, hn::GatherIndex(guesses, guide, hn::ShiftRightSame(place, locator.fraction_bits)));
  }

  /// A guess is in doubt if this is below the locator's band.
  template <class Guesses>
  static HWY_INLINE Guesses fraction(const Locator<Value>& locator, Guesses guess) {
    return hn::And(guess, hn::Set(guesses, static_cast<std::int32_t>(locator.doubt_mask)));
  }

  /// -1 where a value is below its floor, else 0.
  static HWY_INLINE Ints below(const Locator<Value>& locator, Values v, Keys thresholds) {
    return low_words(hn::VecFromMask(keys, hn::Lt(key(locator, v), thresholds)));
  }
};

/// Lowers each slot of a group by one if its value is below its floor. Plain loads of the thresholds beat
/// gathers on Zen 3.
template <class Value>
HWY_INLINE void step_down(const Locator<Value>& locator, const Value* HWY_RESTRICT values,
                          std::uint32_t* HWY_RESTRICT slots) {
  using L = Lanes<Value>;
  const std::size_t lanes = hn::Lanes(L::values);
  for (std::size_t i = 0; i < group_samples; i += lanes) {
    HWY_ALIGN std::array<typename L::Key, hn::MaxLanes(L::values)> thresholds;
    for (std::size_t lane = 0; lane < lanes; ++lane) thresholds[lane] = locator.thresholds[slots[i + lane]];
    const auto step =
        L::below(locator, hn::LoadU(L::values, values + i), hn::Load(L::keys, thresholds.data()));
    hn::StoreU(hn::Add(hn::LoadU(L::words, slots + i), hn::BitCast(L::words, step)), L::words, slots + i);
  }
}

/// Asks for the cache lines `bytes` after the values of one vector of guesses.
template <class Value>
HWY_INLINE void prefetch_after(const Value* values, std::size_t bytes) {
  for (std::size_t at = 0; at < hn::Lanes(Lanes<Value>::guesses) * sizeof(Value); at += cache_line_bytes)
    __builtin_prefetch(reinterpret_cast<const char*>(values) + bytes + at);
}

}  // namespace ogive::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
