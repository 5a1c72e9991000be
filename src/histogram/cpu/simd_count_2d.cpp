// The fused 2-D kernel, for two even axes. One loop guesses the slots of a group of samples while it
// increments the cells of the previous group (software pipelining), so that the loads, the arithmetic and the
// counters' cache misses overlap. Limited by the number of misses that one core can have in flight.

#include <array>

#include "histogram/cpu/simd_histogram.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "histogram/cpu/simd_count_2d.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

#include "axis/cpu/simd_locate-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ogive::cpu::HWY_NAMESPACE {

/// The prefetch distance. Measured on Zen 3.
constexpr std::size_t prefetch_bytes = 512;

/// The axes are passed by value, so that stores cannot alias their fields.
template <class Value>
void count_2d(const EvenSamples<Value> x, const EvenSamples<Value> y, std::size_t count, std::uint32_t none,
              std::uint32_t* HWY_RESTRICT table) {
  using L = Lanes<Value>;
  constexpr auto ints = L::guesses;
  const hn::RebindToUnsigned<decltype(L::guesses)> d;
  HWY_ALIGN std::array<std::uint32_t, group_samples> x_slots;
  HWY_ALIGN std::array<std::uint32_t, group_samples> y_slots;
  HWY_ALIGN std::array<std::uint32_t, group_samples> cells;
  cells.fill(none);
  // IndexRule::add for both axes. A row outside the axis gives `none` or more, so it needs no test.
  const auto cell_of = [&](auto x_slot, auto y_slot) HWY_ATTR {
    const auto row = hn::Min(hn::Add(x_slot, hn::Set(d, x.rule.shift)), hn::Set(d, x.rule.extent));
    const auto column = hn::Add(y_slot, hn::Set(d, y.rule.shift));
    const auto outside = hn::VecFromMask(d, hn::Eq(hn::Max(column, hn::Set(d, y.rule.extent)), column));
    const auto cell = hn::Add(hn::Mul(row, hn::Set(d, x.rule.stride)), column);
    return hn::Min(hn::Or(cell, outside), hn::Set(d, none));
  };
  std::size_t first = 0;
  // Stores and returns a vector of slots, and tracks the smallest fraction in `least`.
  const auto guess = [&](const EvenSamples<Value>& axis, std::size_t k, std::uint32_t* slots,
                         auto& least) HWY_ATTR {
    prefetch_after(axis.values + first + k, prefetch_bytes);
    const auto guesses = L::template guess<Method::even>(axis.locator, axis.values + first + k);
    least = hn::Min(least, L::fraction(axis.locator, guesses));
    const auto found = hn::BitCast(d, hn::ShiftRightSame(guesses, axis.locator.fraction_bits));
    hn::Store(found, d, slots + k);
    return found;
  };
  const auto is_uncertain = [&](const EvenSamples<Value>& axis, auto least) HWY_ATTR {
    return !hn::AllFalse(ints, hn::Lt(least, hn::Set(ints, axis.locator.uncertain_band)));
  };
  // Moves a group's NaN samples to their flow bin, if the axis has one. Returns whether there were any.
  const auto mark_nan = [&](const EvenSamples<Value>& axis, std::uint32_t* slots) HWY_ATTR {
    if (!axis.rule.marks_nan) return false;
    const Value* values = axis.values + first;
    auto found = hn::FirstN(L::values, 0);
    for (std::size_t k = 0; k < group_samples; k += hn::Lanes(L::values))
      found = hn::Or(found, hn::IsNaN(hn::LoadU(L::values, values + k)));
    if (hn::AllFalse(L::values, found)) return false;
    for (std::size_t k = 0; k < group_samples; ++k) slots[k] = axis.rule.with_nan(values[k], slots[k]);
    return true;
  };
  for (; first + group_samples <= count; first += group_samples) {
    auto x_least = hn::Set(ints, INT32_MAX);
    auto y_least = x_least;
#pragma GCC unroll 1  // unrolling would issue all the prefetches at once
    for (std::size_t k = 0; k < group_samples; k += hn::Lanes(d)) {
      const auto next = cell_of(guess(x, k, x_slots.data(), x_least), guess(y, k, y_slots.data(), y_least));
      for (std::size_t lane = 0; lane < hn::Lanes(d); ++lane) ++table[cells[k + lane]];
      hn::Store(next, d, &cells[k]);
    }
    const bool check_x = is_uncertain(x, x_least);
    const bool check_y = is_uncertain(y, y_least);
    if (check_x) step_down(x.locator, x.values + first, x_slots.data());
    if (check_y) step_down(y.locator, y.values + first, y_slots.data());
    const bool nan_x = mark_nan(x, x_slots.data());
    const bool nan_y = mark_nan(y, y_slots.data());
    for (std::size_t k = 0; (check_x || check_y || nan_x || nan_y) && k < group_samples; k += hn::Lanes(d))
      hn::Store(cell_of(hn::Load(d, &x_slots[k]), hn::Load(d, &y_slots[k])), d, &cells[k]);
  }
  for (const std::uint32_t cell : cells) ++table[cell];
  for (std::size_t i = first; i < count; ++i) {
    const auto slot = [&](const EvenSamples<Value>& axis) {
      return axis.rule.with_nan(axis.values[i], axis.locator.slot(axis.values[i]));
    };
    ++table[y.rule.add(x.rule.add(0, slot(x), none), slot(y), none)];
  }
}

Count2dKernels count_2d_kernels() {
  return {count_2d<float>, count_2d<double>};
}

}  // namespace ogive::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ogive::cpu {

HWY_EXPORT(count_2d_kernels);

Count2dKernels best_count_2d_kernels() {
  return HWY_DYNAMIC_DISPATCH(count_2d_kernels)();
}

}  // namespace ogive::cpu
#endif
