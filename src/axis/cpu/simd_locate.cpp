// Locator::slot for a block. Guesses in doubt are noted as bits, with no branch, and settled together after a
// run of samples, which overlaps the cache misses of their thresholds. Limited by arithmetic and by memory:
// about half a cycle for each float32 sample with AVX2.

#include <algorithm>
#include <array>
#include <bit>

#include "axis/cpu/simd_locate.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "axis/cpu/simd_locate.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

#include "axis/cpu/simd_locate-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ogive::cpu::HWY_NAMESPACE {

/// The hardware stops fetching ahead while the caller increments counters.
constexpr std::size_t prefetch_bytes = 4096;
/// The most samples that are guessed before their doubts are settled.
constexpr std::size_t run_samples = 512;
/// A group with more doubts than this is quicker to settle whole, in vectors. Measured on Zen 3.
constexpr int max_single_doubts = 24;
/// Fewer samples are quicker to locate one by one than to pad to a group.
constexpr std::size_t min_padded_samples = 24;
/// An even axis whose guesses have fewer has over 2^18 thresholds, which the L2 cache is far from holding.
constexpr int min_cached_fraction_bits = 12;

/// `doubts` has a bit for each sample of a group. If `crowded`, some of those may be far too high.
template <class Value>
HWY_INLINE void settle(const Locator<Value>& locator, std::uint64_t doubts, bool crowded,
                       const Value* HWY_RESTRICT values, std::uint32_t* HWY_RESTRICT slots) {
  if (std::popcount(doubts) > max_single_doubts) {
    step_down(locator, values, slots);
  } else {
    for (std::uint64_t bits = doubts; bits != 0; bits &= bits - 1) {
      const int i = std::countr_zero(bits);
      slots[i] -= locator.key(values[i]) < locator.thresholds[slots[i]] ? 1 : 0;
    }
  }
  for (std::uint64_t bits = crowded ? doubts : 0; bits != 0; bits &= bits - 1) {
    const int i = std::countr_zero(bits);
    slots[i] = locator.search_down(locator.key(values[i]), slots[i]);
  }
}

/// For whole groups. Takes the locator by value, so that its fields stay in registers past the stores.
template <class Value, Method How>
HWY_NOINLINE void locate_run(const Locator<Value> locator, const Value* HWY_RESTRICT values,
                             std::size_t count, std::uint32_t* HWY_RESTRICT slots) {
  using L = Lanes<Value>;
  constexpr bool guided = How != Method::even;
  constexpr auto d = L::guesses;
  std::array<std::uint64_t, run_samples / group_samples> doubts;
  std::uint64_t any = 0;
  auto signs = hn::Zero(d);
  for (std::size_t first = 0; first < count; first += group_samples) {
    std::uint64_t noted = 0;
#pragma GCC unroll 8
    for (std::size_t k = 0; k < group_samples; k += hn::Lanes(d)) {
      prefetch_after(values + first + k, prefetch_bytes);
      const auto guess = L::template guess<How>(locator, values + first + k);
      const auto whole = guided ? hn::And(guess, hn::Set(d, INT32_MAX)) : guess;
      hn::StoreU(hn::ShiftRightSame(whole, locator.fraction_bits), d,
                 reinterpret_cast<std::int32_t*>(slots + first + k));
      std::uint64_t bits = 0;
      hn::StoreMaskBits(d, hn::Lt(L::fraction(locator, guess), hn::Set(d, locator.doubt_band)),
                        reinterpret_cast<std::uint8_t*>(&bits));
      noted |= bits << k;
      if constexpr (guided) signs = hn::Or(signs, guess);
    }
    doubts[first / group_samples] = noted;
    any |= noted;
  }
  const bool crowded = guided && !hn::AllFalse(d, hn::Lt(signs, hn::Zero(d)));
  if (!guided && locator.fraction_bits < min_cached_fraction_bits &&
      std::popcount(doubts[0]) > max_single_doubts) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < count; ++i) __builtin_prefetch(locator.thresholds + slots[i]);
  }
  for (std::size_t first = 0; any != 0 && first < count; first += group_samples)
    settle(locator, doubts[first / group_samples], crowded, values + first, slots + first);
}

template <class Value>
void locate(const Locator<Value>& locator, const Value* values, std::size_t count, std::uint32_t* slots) {
  detail::with_method(locator, [&](auto how) {
    const std::size_t whole = count / group_samples * group_samples;
    for (std::size_t i = 0; i < whole; i += run_samples)
      locate_run<Value, how()>(locator, values + i, detail::lesser(run_samples, whole - i), slots + i);
    if (whole == count) return;
    // The last samples are a group with some that are done already, if there are enough.
    if (const std::size_t last = count - group_samples; whole != 0)
      return locate_run<Value, how()>(locator, values + last, group_samples, slots + last);
    if (count < min_padded_samples) {
      for (std::size_t i = 0; i < count; ++i) slots[i] = locator.slot(values[i]);
      return;
    }
    std::array<Value, group_samples> padded;
    std::array<std::uint32_t, group_samples> found;
    padded.fill(values[0]);
    std::copy_n(values, count, padded.begin());
    locate_run<Value, how()>(locator, padded.data(), group_samples, found.data());
    std::copy_n(found.begin(), count, slots);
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
