// Locator::slot for a block of samples. Uncertain guesses are recorded in a bit mask, with no branch, and
// resolved together after a run of samples, which overlaps the cache misses on their thresholds. Limited by
// arithmetic and by memory: about half a cycle for each float32 sample with AVX2.

#include <algorithm>
#include <array>
#include <bit>

#include "axis/cpu/simd_locate.hpp"
#include "system/intrinsics.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "axis/cpu/simd_locate.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

#include "axis/cpu/simd_locate-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ogive::cpu::HWY_NAMESPACE {

/// The prefetch distance. The hardware prefetcher stalls while the caller increments counters.
constexpr std::size_t prefetch_bytes = 4096;
/// The most samples that are guessed before their uncertain guesses are resolved.
constexpr std::size_t run_samples = 512;
/// With more uncertain guesses than this, a whole group is faster to check in vectors. Measured on Zen 3.
constexpr int max_scalar_checks = 24;
/// Fewer samples are quicker to locate one by one than to pad to a group.
constexpr std::size_t min_padded_samples = 24;
/// With fewer fraction bits, an even axis has 2^18 thresholds or more: too many for the L2 cache.
constexpr int min_cached_fraction_bits = 12;

/// Corrects the slots of a group whose bits are set in `uncertain`. If `crowded`, some may need a search.
template <class Value>
HWY_INLINE void resolve(const Locator<Value>& locator, std::uint64_t uncertain, bool crowded,
                        const Value* HWY_RESTRICT values, std::uint32_t* HWY_RESTRICT slots) {
  if (std::popcount(uncertain) > max_scalar_checks) {
    step_down(locator, values, slots);
  } else {
    for (std::uint64_t bits = uncertain; bits != 0; bits &= bits - 1) {
      const int i = std::countr_zero(bits);
      slots[i] -= locator.key(values[i]) < locator.thresholds[slots[i]] ? 1 : 0;
    }
  }
  for (std::uint64_t bits = crowded ? uncertain : 0; bits != 0; bits &= bits - 1) {
    const int i = std::countr_zero(bits);
    slots[i] = locator.search_down(locator.key(values[i]), slots[i]);
  }
}

/// Locates whole groups. The locator is passed by value, so that stores cannot alias its fields.
template <class Value, Method How>
HWY_NOINLINE void locate_run(const Locator<Value> locator, const Value* HWY_RESTRICT values,
                             std::size_t count, std::uint32_t* HWY_RESTRICT slots) {
  using L = Lanes<Value>;
  constexpr bool guided = How != Method::even;
  constexpr auto d = L::guesses;
  std::array<std::uint64_t, run_samples / group_samples> uncertain;
  std::uint64_t any = 0;
  auto signs = hn::Zero(d);
  for (std::size_t first = 0; first < count; first += group_samples) {
    std::uint64_t mask = 0;
#pragma GCC unroll 8
    for (std::size_t k = 0; k < group_samples; k += hn::Lanes(d)) {
      prefetch_after(values + first + k, prefetch_bytes);
      const auto guess = L::template guess<How>(locator, values + first + k);
      const auto whole = guided ? hn::And(guess, hn::Set(d, INT32_MAX)) : guess;
      hn::StoreU(hn::ShiftRightSame(whole, locator.fraction_bits), d,
                 reinterpret_cast<std::int32_t*>(slots + first + k));
      std::uint64_t bits = 0;
      hn::StoreMaskBits(d, hn::Lt(L::fraction(locator, guess), hn::Set(d, locator.uncertain_band)),
                        reinterpret_cast<std::uint8_t*>(&bits));
      mask |= bits << k;
      if constexpr (guided) signs = hn::Or(signs, guess);
    }
    uncertain[first / group_samples] = mask;
    any |= mask;
  }
  const bool crowded = guided && !hn::AllFalse(d, hn::Lt(signs, hn::Zero(d)));
  if (!guided && locator.fraction_bits < min_cached_fraction_bits &&
      std::popcount(uncertain[0]) > max_scalar_checks) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < count; ++i) detail::prefetch(locator.thresholds + slots[i]);
  }
  for (std::size_t first = 0; any != 0 && first < count; first += group_samples)
    resolve(locator, uncertain[first / group_samples], crowded, values + first, slots + first);
}

template <class Value>
void locate(const Locator<Value>& locator, const Value* values, std::size_t count, std::uint32_t* slots) {
  detail::with_method(locator, [&](auto how) {
    const std::size_t whole = count / group_samples * group_samples;
    for (std::size_t i = 0; i < whole; i += run_samples)
      locate_run<Value, how()>(locator, values + i, detail::lesser(run_samples, whole - i), slots + i);
    if (whole == count) return;
    // Locate the tail as a group that overlaps the previous one, if there is one.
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
