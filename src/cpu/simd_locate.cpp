// Locator::slot on whole vectors. The arithmetic must give the scalar version's bits, on which the plan was
// proved. Vectors with a guess in doubt are noted, and settled together after a run of samples: plain loads
// of their floors beat gathers on Zen 3, and overlap their cache misses. Limited by arithmetic: about half a
// cycle for each float32 sample with AVX2.

#include <array>

#include "cpu/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd_locate.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ogive::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
using detail::Locator;
using detail::Method;

/// The hardware stops fetching ahead while the caller increments counters.
constexpr std::size_t prefetch_bytes = 4096;
/// The most samples that are guessed before their doubts are settled.
constexpr std::size_t run_samples = 512;

template <class Value>
struct Lanes {
  using Key = detail::BitsOf<Value>;
  using SignedKey = std::make_signed_t<Key>;
  static constexpr bool wide = sizeof(Value) == 8;
  static constexpr hn::ScalableTag<Value> values{};
  static constexpr hn::Rebind<Key, decltype(values)> keys{};
  static constexpr hn::Rebind<SignedKey, decltype(values)> signed_keys{};
  static constexpr hn::Rebind<std::int32_t, decltype(values)> ints{};
  static constexpr hn::Rebind<std::uint32_t, decltype(values)> words{};
  static constexpr hn::Rebind<float, decltype(values)> floats{};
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

  /// Highway's conversions spend three more instructions on values that the clamp has ruled out.
  template <class Reals>
  static HWY_INLINE Ints truncate(Reals v) {
    if constexpr (std::is_same_v<hn::TFromV<Reals>, double>) {
      return hn::DemoteTo(ints, v);
    } else {
#if HWY_TARGET == HWY_AVX2
      if constexpr (!wide) return Ints{_mm256_cvttps_epi32(v.raw)};
#endif
      return hn::ConvertTo(ints, v);
    }
  }

  static HWY_INLINE Ints scaled_position(const Locator<Value>& locator, Values v) {
    const Ints offset = hn::Set(ints, locator.offset);
    if constexpr (Locator<Value>::floating) {
      const Values scaled =
          hn::Mul(hn::Sub(v, hn::Set(values, locator.origin)), hn::Set(values, locator.scale));
      const Values low = hn::Set(values, locator.low);
#if HWY_ARCH_X86 && HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
      const Values raised = hn::Max(scaled, low);  // here NaN gives the second operand
#else
      const Values raised = hn::IfThenElse(hn::Gt(scaled, low), scaled, low);
#endif
      return hn::Add(truncate(hn::Min(raised, hn::Set(values, locator.high))), offset);
    } else {
      if (locator.unit_steps) return hn::Add(key_position(locator, v), offset);
      const auto position = hn::ConvertTo(floats, key_position(locator, v));
      return hn::Add(truncate(hn::Mul(position, hn::Set(floats, locator.scale))), offset);
    }
  }

  /// -1 where a value is below its floor, else 0.
  static HWY_INLINE Ints below(const Locator<Value>& locator, Values v, Keys floors) {
    return low_words(hn::VecFromMask(keys, hn::Lt(key(locator, v), floors)));
  }
};

/// The vectors of a run that have a guess in doubt.
struct Doubts {
  std::size_t count = 0;
  std::array<std::uint32_t, run_samples> starts;
  /// For each of their lanes. Those that are sure have slot 0, whose floor is cached and above no key.
  HWY_ALIGN std::array<std::int32_t, run_samples> slots;
  HWY_ALIGN std::array<std::int32_t, run_samples> guesses;
};

template <class Value, bool Guided>
HWY_INLINE void settle(const Locator<Value>& locator, const Doubts& doubts, const Value* HWY_RESTRICT values,
                       std::uint32_t* HWY_RESTRICT slots) {
  using L = Lanes<Value>;
  const std::size_t lanes = hn::Lanes(L::values);
  for (std::size_t k = 0; k < doubts.count; ++k) {
    HWY_ALIGN std::array<typename L::Key, hn::MaxLanes(L::values)> floors;
    for (std::size_t lane = 0; lane < lanes; ++lane)
      floors[lane] = locator.floors[doubts.slots[k * lanes + lane]];
    const std::size_t i = doubts.starts[k];
    const auto step = L::below(locator, hn::LoadU(L::values, values + i), hn::Load(L::keys, floors.data()));
    hn::StoreU(hn::Add(hn::LoadU(L::words, slots + i), hn::BitCast(L::words, step)), L::words, slots + i);
    if constexpr (Guided) {
      std::uint64_t crowded = 0;
      hn::StoreMaskBits(L::ints, hn::Lt(hn::Load(L::ints, &doubts.guesses[k * lanes]), hn::Zero(L::ints)),
                        reinterpret_cast<std::uint8_t*>(&crowded));
      for (; crowded != 0; crowded &= crowded - 1) {
        const std::size_t at = i + hwy::Num0BitsBelowLS1Bit_Nonzero64(crowded);
        slots[at] = locator.search_down(locator.key(values[at]), slots[at]);
      }
    }
  }
}

/// Takes the locator by value, so that its fields stay in registers past the stores.
template <class Value, Method How>
HWY_NOINLINE void locate_run(const Locator<Value> locator, const Value* HWY_RESTRICT values,
                             std::size_t count, std::uint32_t* HWY_RESTRICT slots) {
  using L = Lanes<Value>;
  constexpr bool guided = How != Method::even;
  const std::size_t lanes = hn::Lanes(L::values);
  Doubts doubts;
  std::size_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    const auto v = hn::LoadU(L::values, values + i);
    __builtin_prefetch(reinterpret_cast<const char*>(values + i) + prefetch_bytes);
    auto guess = How == Method::guided_by_key ? L::key_position(locator, v) : L::scaled_position(locator, v);
    if constexpr (guided) {
      const auto cells = hn::ShiftRightSame(guess, locator.fraction_bits);
      guess = hn::Add(guess, hn::BitCast(L::ints, hn::GatherIndex(L::words, locator.guide, cells)));
    }
    const auto whole = guided ? hn::And(guess, hn::Set(L::ints, INT32_MAX)) : guess;
    const auto found = hn::ShiftRightSame(whole, locator.fraction_bits);
    const auto doubt = hn::Lt(hn::And(guess, hn::Set(L::ints, static_cast<std::int32_t>(locator.doubt_mask))),
                              hn::Set(L::ints, locator.doubt_band));
    hn::StoreU(hn::BitCast(L::words, found), L::words, slots + i);
    if (hn::AllFalse(L::ints, doubt)) continue;
    hn::Store(hn::IfThenElseZero(doubt, found), L::ints, &doubts.slots[doubts.count * lanes]);
    if constexpr (guided) hn::Store(guess, L::ints, &doubts.guesses[doubts.count * lanes]);
    doubts.starts[doubts.count++] = static_cast<std::uint32_t>(i);
  }
  for (; i < count; ++i) slots[i] = locator.slot(values[i]);
  settle<Value, guided>(locator, doubts, values, slots);
}

template <class Value>
void locate(const Locator<Value>& locator, const Value* values, std::size_t count, std::uint32_t* slots) {
  detail::with_method(locator, [&](auto how) {
    for (std::size_t i = 0; i < count; i += run_samples)
      locate_run<Value, how()>(locator, values + i, detail::lesser(run_samples, count - i), slots + i);
  });
}

LocateKernels locate_kernels() {
  return {locate<float>, locate<double>, locate<std::uint32_t>, locate<std::uint64_t>};
}

}  // namespace ogive::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ogive::cpu {

HWY_EXPORT(locate_kernels);

LocateKernels best_locate_kernels() {
  return HWY_DYNAMIC_DISPATCH(locate_kernels)();
}

}  // namespace ogive::cpu
#endif
