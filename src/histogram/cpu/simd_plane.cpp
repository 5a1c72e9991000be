// Counts on two even axes in one loop, which guesses the slots of a group of samples while it increments the
// cells of an earlier one. In separate loops the loads of the samples, the arithmetic and the counters' cache
// misses take turns; here they overlap. Limited by the misses that one core can have in flight.

#include <array>

#include "histogram/cpu/simd_histogram.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "histogram/cpu/simd_plane.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

#include "axis/cpu/simd_locate-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ogive::cpu::HWY_NAMESPACE {

/// Measured on Zen 3.
constexpr std::size_t prefetch_bytes = 512;

/// Takes the axes by value, so that their fields stay in registers past the stores.
template <class Value>
void count_plane(const PlaneAxis<Value> x, const PlaneAxis<Value> y, std::size_t count, std::uint32_t none,
                 std::uint32_t* HWY_RESTRICT table) {
  using L = Lanes<Value>;
  constexpr auto ints = L::guesses;
  const hn::RebindToUnsigned<decltype(L::guesses)> d;
  HWY_ALIGN std::array<std::uint32_t, group_samples> x_slots;
  HWY_ALIGN std::array<std::uint32_t, group_samples> y_slots;
  HWY_ALIGN std::array<std::uint32_t, group_samples> cells;
  cells.fill(none);
  // IndexRule::add for both axes. A row outside lands at `none` or beyond by itself.
  const auto cell_of = [&](auto x_slot, auto y_slot) HWY_ATTR {
    const auto row = hn::Min(hn::Add(x_slot, hn::Set(d, x.rule.shift)), hn::Set(d, x.rule.extent));
    const auto column = hn::Add(y_slot, hn::Set(d, y.rule.shift));
    const auto outside = hn::VecFromMask(d, hn::Eq(hn::Max(column, hn::Set(d, y.rule.extent)), column));
    const auto cell = hn::Add(hn::Mul(row, hn::Set(d, x.rule.stride)), column);
    return hn::Min(hn::Or(cell, outside), hn::Set(d, none));
  };
  std::size_t first = 0;
  // Stores and returns the slots, and keeps the least fraction.
  const auto guess = [&](const PlaneAxis<Value>& axis, std::size_t k, std::uint32_t* slots,
                         auto& least) HWY_ATTR {
    prefetch_after(axis.values + first + k, prefetch_bytes);
    const auto guesses = L::template guess<Method::even>(axis.locator, axis.values + first + k);
    least = hn::Min(least, L::fraction(axis.locator, guesses));
    const auto found = hn::BitCast(d, hn::ShiftRightSame(guesses, axis.locator.fraction_bits));
    hn::Store(found, d, slots + k);
    return found;
  };
  const auto in_doubt = [&](const PlaneAxis<Value>& axis, auto least) HWY_ATTR {
    return !hn::AllFalse(ints, hn::Lt(least, hn::Set(ints, axis.locator.doubt_band)));
  };
  for (; first + group_samples <= count; first += group_samples) {
    auto x_least = hn::Set(ints, INT32_MAX);
    auto y_least = x_least;
#pragma GCC unroll 1  // unrolled, the prefetches would all come at once
    for (std::size_t k = 0; k < group_samples; k += hn::Lanes(d)) {
      const auto next = cell_of(guess(x, k, x_slots.data(), x_least), guess(y, k, y_slots.data(), y_least));
      for (std::size_t lane = 0; lane < hn::Lanes(d); ++lane) ++table[cells[k + lane]];
      hn::Store(next, d, &cells[k]);
    }
    const bool x_doubts = in_doubt(x, x_least);
    const bool y_doubts = in_doubt(y, y_least);
    if (x_doubts) step_down(x.locator, x.values + first, x_slots.data());
    if (y_doubts) step_down(y.locator, y.values + first, y_slots.data());
    for (std::size_t k = 0; (x_doubts || y_doubts) && k < group_samples; k += hn::Lanes(d))
      hn::Store(cell_of(hn::Load(d, &x_slots[k]), hn::Load(d, &y_slots[k])), d, &cells[k]);
  }
  for (const std::uint32_t cell : cells) ++table[cell];
  for (std::size_t i = first; i < count; ++i) {
    const std::uint32_t row = x.rule.add(0, x.locator.slot(x.values[i]), none);
    ++table[y.rule.add(row, y.locator.slot(y.values[i]), none)];
  }
}

PlaneKernels plane_kernels() {
  return {count_plane<float>, count_plane<double>};
}

}  // namespace ogive::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ogive::cpu {

HWY_EXPORT(plane_kernels);

PlaneKernels best_plane_kernels() {
  return HWY_DYNAMIC_DISPATCH(plane_kernels)();
}

}  // namespace ogive::cpu
#endif
