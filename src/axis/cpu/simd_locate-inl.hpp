// The steps of Locator::slot on SIMD vectors, compiled once for each Highway target. The arithmetic must give
// the same bits as the scalar version, because the plan was verified with that.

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
#include "system/intrinsics.hpp"

HWY_BEFORE_NAMESPACE();
namespace ogive::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
using detail::Locator;
using detail::Method;

/// Samples are located in groups of 64, so that one word has a bit for each uncertain guess.
constexpr std::size_t group_samples = 64;

/// The vector types for a Value, and the Locator's arithmetic on them.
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
  /// Whether two vectors of 64-bit values make one vector of 32-bit guesses.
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

  /// Converts to int32. On AVX2 it skips Highway's overflow handling, which the clamp makes unnecessary.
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

  /// Locator::scaled_position, without the offset.
  static HWY_INLINE Ints scaled_position(const Locator<Value>& locator, Values v) {
    if constexpr (Locator<Value>::floating) {
      const Values scaled =
          hn::Mul(hn::Sub(v, hn::Set(values, locator.origin)), hn::Set(values, locator.scale));
      const Values low = hn::Set(values, locator.low);
#if HWY_ARCH_X86 && HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
      const Values raised = hn::Max(scaled, low);  // on x86, NaN gives the second operand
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
    hn::Vec<decltype(guesses)> pos;
    if constexpr (paired) {
      pos = Combine(guesses, position(from + hn::Lanes(values)), position(from));  // HWY_SCALAR lacks it
    } else {
      pos = position(from);
    }
    if constexpr (How != Method::guided_by_key) pos = hn::Add(pos, hn::Set(guesses, locator.offset));
    if constexpr (How == Method::even) return pos;
    const auto* guide = reinterpret_cast<const std::int32_t*>(locator.guide);
    return hn::Add(pos, hn::GatherIndex(guesses, guide, hn::ShiftRightSame(pos, locator.guide_shift)));
  }

  /// A guess is uncertain if this is below the locator's `uncertain_band`.
  template <class Guesses>
  static HWY_INLINE Guesses fraction(const Locator<Value>& locator, Guesses guess) {
    return hn::And(guess, hn::Set(guesses, static_cast<std::int32_t>(locator.uncertain_mask)));
  }

  /// -1 in each lane whose value is below its threshold, and 0 in the others.
  static HWY_INLINE Ints below(const Locator<Value>& locator, Values v, Keys thresholds) {
    return low_words(hn::VecFromMask(keys, hn::Lt(key(locator, v), thresholds)));
  }
};

/// Decrements each slot of a group whose value is below that slot's threshold. The thresholds are read by
/// scalar loads, which are faster than gathers on Zen 3.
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

/// Prefetches the cache lines that are `bytes` ahead of the values for one vector of guesses.
template <class Value>
HWY_INLINE void prefetch_after(const Value* values, std::size_t bytes) {
  for (std::size_t at = 0; at < hn::Lanes(Lanes<Value>::guesses) * sizeof(Value); at += cache_line_bytes)
    detail::prefetch(reinterpret_cast<const char*>(values) + bytes + at);
}

}  // namespace ogive::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
