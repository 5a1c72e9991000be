// IndexRule (histogram/cells.hpp) and masks on SIMD vectors, which take a fraction of a cycle for a sample,
// and the wrapping of circular axes, which takes a few.

#include "histogram/cpu/simd_histogram.hpp"
#include "system/intrinsics.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "histogram/cpu/simd_cells.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ogive::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// The compiler vectorises this loop for each target that has a fused multiply-add.
void wrap_all(const detail::RealWrap wrap, const double* HWY_RESTRICT samples, std::size_t count,
              double* HWY_RESTRICT wrapped) {
  for (std::size_t i = 0; i < count; ++i) wrapped[i] = wrap.in_floats<detail::HostMath>(samples[i]);
}

/// NaN is rare, so the vector loop only detects it. A block that has one is redone by the scalar loop.
template <class Value>
void mark_nan_in(const detail::IndexRule& rule, const Value* values, std::size_t count,
                 std::uint32_t* slots) {
  const hn::ScalableTag<Value> d;
  const std::size_t lanes = hn::Lanes(d);
  auto found = hn::FirstN(d, 0);
  std::size_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    const auto v = hn::LoadU(d, values + i);
    if constexpr (std::is_floating_point_v<Value>) {
      found = hn::Or(found, hn::IsNaN(v));
    } else {
      found = hn::Or(found, hn::Eq(v, hn::Set(d, Value{1} << 63U)));
    }
  }
  for (i = hn::AllFalse(d, found) ? i : 0; i < count; ++i) slots[i] = rule.with_nan(values[i], slots[i]);
}

void mark_nan(detail::IndexRule rule, DType dtype, const void* values, std::size_t count,
              std::uint32_t* slots) {
  switch (dtype) {
    case DType::float32: return mark_nan_in(rule, static_cast<const float*>(values), count, slots);
    case DType::float64: return mark_nan_in(rule, static_cast<const double*>(values), count, slots);
    default: return mark_nan_in(rule, static_cast<const std::uint64_t*>(values), count, slots);
  }
}

void add_indices(detail::IndexRule rule, const std::uint32_t* so_far, const std::uint32_t* slots,
                 std::size_t count, std::uint32_t none, std::uint32_t* cells) {
  const hn::ScalableTag<std::uint32_t> d;
  const std::size_t lanes = hn::Lanes(d);
  std::size_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    const auto index = hn::Add(hn::LoadU(d, slots + i), hn::Set(d, rule.shift));
    const auto cell = hn::Add(hn::LoadU(d, so_far + i), hn::Mul(index, hn::Set(d, rule.stride)));
    const auto outside = hn::VecFromMask(d, hn::Eq(hn::Max(index, hn::Set(d, rule.extent)), index));
    hn::StoreU(hn::Min(hn::Or(cell, outside), hn::Set(d, none)), d, cells + i);
  }
  for (; i < count; ++i) cells[i] = rule.add(so_far[i], slots[i], none);
}

std::size_t select(const std::uint8_t* flags, bool keeps, bool narrows, std::size_t count,
                   std::uint8_t* kept) {
  constexpr std::size_t prefetch_bytes = 2048;
  const hn::ScalableTag<std::uint8_t> d;
  const auto one = hn::Set(d, 1);
  const auto flip = hn::Set(d, keeps ? 0 : 1);
  std::size_t sum = 0;
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
    detail::prefetch(flags + i + prefetch_bytes);
    const auto keep =
        hn::And(hn::Xor(hn::Min(hn::LoadU(d, flags + i), one), flip), narrows ? hn::LoadU(d, kept + i) : one);
    hn::StoreU(keep, d, kept + i);
    sum += hn::CountTrue(d, hn::Eq(keep, one));
  }
  for (; i < count; ++i) {
    kept[i] = (flags[i] != 0) == keeps && (!narrows || kept[i] != 0) ? 1 : 0;
    sum += kept[i];
  }
  return sum;
}

void drop(const std::uint8_t* kept, std::size_t count, std::uint32_t none, std::uint32_t* cells) {
  const hn::ScalableTag<std::uint32_t> d;
  const hn::Rebind<std::uint8_t, decltype(d)> bytes;
  const std::size_t lanes = hn::Lanes(d);
  std::size_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    const auto dropped = hn::Eq(hn::PromoteTo(d, hn::LoadU(bytes, kept + i)), hn::Zero(d));
    hn::StoreU(hn::IfThenElse(dropped, hn::Set(d, none), hn::LoadU(d, cells + i)), d, cells + i);
  }
  for (; i < count; ++i) cells[i] = kept[i] != 0 ? cells[i] : none;
}

}  // namespace ogive::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ogive::cpu {

HWY_EXPORT(wrap_all);
HWY_EXPORT(mark_nan);
HWY_EXPORT(add_indices);
HWY_EXPORT(select);
HWY_EXPORT(drop);

void simd_wrap(const detail::RealWrap& wrap, const double* samples, std::size_t count, double* wrapped) {
  HWY_DYNAMIC_DISPATCH(wrap_all)(wrap, samples, count, wrapped);
}

void simd_mark_nan(const detail::IndexRule& rule, DType dtype, const void* values, std::size_t count,
                   std::uint32_t* slots) {
  HWY_DYNAMIC_DISPATCH(mark_nan)(rule, dtype, values, count, slots);
}

void simd_add_indices(const detail::IndexRule& rule, const std::uint32_t* so_far, const std::uint32_t* slots,
                      std::size_t count, std::uint32_t none, std::uint32_t* cells) {
  HWY_DYNAMIC_DISPATCH(add_indices)(rule, so_far, slots, count, none, cells);
}

std::size_t simd_select(const std::uint8_t* flags, bool keeps, bool narrows, std::size_t count,
                        std::uint8_t* kept) {
  return HWY_DYNAMIC_DISPATCH(select)(flags, keeps, narrows, count, kept);
}

void simd_drop(const std::uint8_t* kept, std::size_t count, std::uint32_t none, std::uint32_t* cells) {
  HWY_DYNAMIC_DISPATCH(drop)(kept, count, none, cells);
}

}  // namespace ogive::cpu
#endif
