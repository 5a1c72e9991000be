// The SIMD kernels of exact sums. add_weights converts each float64 weight to a 128-bit integer and the
// address of its limb, then adds them in a scalar loop, whose loads and stores limit it to about three cycles
// a weight. add_pairs is the fast path of pair_sums.hpp, limited by memory and the additions to about two.

#include <array>

#include "histogram/cpu/simd_histogram.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "histogram/cpu/simd_sum.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ogive::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
using detail::LimbSpan;

constexpr std::size_t prefetch_bytes = 4096;
/// A longer row of limbs does not fit in the L2 cache, so its limbs are prefetched.
constexpr std::uint32_t max_cached_cells = l2_cache_bytes / sizeof(WideLimb);

void widen(const float* from, std::size_t count, double* to) {
  const hn::ScalableTag<double> d;
  const hn::Rebind<float, decltype(d)> floats;
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
    __builtin_prefetch(reinterpret_cast<const char*>(from + i) + prefetch_bytes);
    hn::StoreU(hn::PromoteTo(d, hn::LoadU(floats, from + i)), d, to + i);
  }
  for (; i < count; ++i) to[i] = from[i];
}

std::optional<LimbSpan> limb_span(const double* weights, std::size_t count) {
  const hn::ScalableTag<double> d;
  const auto largest = hn::Set(d, detail::largest<double>);
  auto least = largest;
  auto greatest = hn::Zero(d);
  auto finite = hn::Eq(greatest, greatest);
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
    const auto size = hn::Abs(hn::LoadU(d, weights + i));
    least = hn::Min(least, hn::IfThenElse(hn::Eq(size, hn::Zero(d)), largest, size));
    greatest = hn::Max(greatest, size);
    finite = hn::And(finite, hn::Le(size, largest));
  }
  if (!hn::AllTrue(d, finite)) return std::nullopt;
  LimbSpan span;
  const double bottom = hn::GetLane(hn::MinOfLanes(d, least));
  const double top = hn::GetLane(hn::MaxOfLanes(d, greatest));
  if (top > 0) span = span + term_of(top) + term_of(bottom);
  for (; i < count; ++i) {
    if (!detail::is_finite(weights[i])) return std::nullopt;
    span = span + term_of(weights[i]);
  }
  return span;
}

void add_weights(const double* weights, const std::uint32_t* cells, std::size_t count, LimbSpan span,
                 LimbRows rows) {
  constexpr std::size_t run = 64;
  constexpr std::uint64_t hidden = std::uint64_t{1} << 52U;
  const hn::CappedTag<std::uint64_t, run> d;
  const hn::RebindToSigned<decltype(d)> as_signed;
  const hn::RebindToFloat<decltype(d)> doubles;
  const hn::Rebind<std::uint32_t, decltype(d)> words;
  const auto one = hn::Set(d, 1);
  std::size_t done = 0;
  for (; done + run <= count; done += run) {
    HWY_ALIGN std::array<std::uint64_t, run> lows;
    HWY_ALIGN std::array<std::uint64_t, run> highs;
    HWY_ALIGN std::array<std::uint32_t, run> places;
    for (std::size_t i = 0; i < run; i += hn::Lanes(d)) {
      __builtin_prefetch(reinterpret_cast<const char*>(weights + done + i) + prefetch_bytes);
      const auto bits = hn::BitCast(d, hn::LoadU(doubles, weights + done + i));
      const auto sign = hn::BitCast(d, hn::BroadcastSignBit(hn::BitCast(as_signed, bits)));
      const auto field = hn::ShiftRight<53>(hn::ShiftLeft<1>(bits));
      const auto denormal = hn::Eq(field, hn::Zero(d));
      const auto position = hn::IfThenZeroElse(denormal, hn::Sub(field, one));
      const auto magnitude =
          hn::OrAnd(hn::IfThenZeroElse(denormal, hn::Set(d, hidden)), bits, hn::Set(d, hidden - 1));
      const auto mantissa = hn::Sub(hn::Xor(magnitude, sign), sign);
      const auto shift = hn::And(position, hn::Set(d, detail::limb_bits - 1));
      // Emulates an arithmetic shift, which AVX2 lacks. `sign` cannot fill it: the mantissa of -0 is zero.
      const auto fill = hn::BitCast(d, hn::BroadcastSignBit(hn::BitCast(as_signed, mantissa)));
      const auto high = hn::Shr(hn::ShiftRight<1>(hn::Xor(mantissa, fill)), hn::Sub(hn::Set(d, 63), shift));
      hn::Store(hn::Shl(mantissa, shift), d, &lows[i]);
      hn::Store(hn::Xor(high, fill), d, &highs[i]);
      hn::Store(hn::TruncateTo(words, position), words, &places[i]);
    }
    const hn::CappedTag<std::uint32_t, run> w;
    for (std::size_t i = 0; i < run; i += hn::Lanes(w)) {
      const auto limb = hn::Clamp(hn::ShiftRight<5>(hn::Load(w, &places[i])), hn::Set(w, span.begin),
                                  hn::Set(w, span.end - 1));
      const auto row = hn::Mul(hn::Sub(limb, hn::Set(w, rows.first_limb)), hn::Set(w, rows.cells + 1));
      const auto cell = hn::Sub(hn::LoadU(w, cells + done + i), hn::Set(w, rows.first_cell));
      hn::Store(hn::Add(row, hn::Min(cell, hn::Set(w, rows.cells))), w, &places[i]);
    }
    if (rows.cells > max_cached_cells) {
      for (const std::uint32_t place : places) __builtin_prefetch(rows.limbs + place, 1);
    }
#pragma GCC unroll 8
    for (std::size_t i = 0; i < run; ++i)
      rows.limbs[places[i]] += WideLimb{static_cast<std::int64_t>(highs[i])} << 64 | lows[i];
  }
  for (; done < count; ++done) {
    const detail::Term term = term_of(weights[done]);
    rows.row(detail::clamp(term.limb, span.begin, span.end - 1))[rows.place(cells[done])] += units_of(term);
  }
}

double max_magnitude(const double* weights, std::size_t count) {
  const hn::ScalableTag<double> d;
  auto sizes = hn::Zero(d);
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d))
    sizes = hn::Max(sizes, hn::Abs(hn::LoadU(d, weights + i)));
  double greatest = hn::GetLane(hn::MaxOfLanes(d, sizes));
  for (; i < count; ++i) greatest = detail::greater(greatest, __builtin_fabs(weights[i]));
  return greatest;
}

/// Converts `count` weights, a multiple of the lanes, to pairs, and returns whether all are exact and in
/// range. Adding 1.5 * 2^52 units rounds a number to whole units and leaves their count in the low bits; the
/// remainder is exact, and is split again. A vector's even lanes are stored first, to save shuffles.
template <class D>
HWY_INLINE bool split(D d, const double* HWY_RESTRICT weights, std::size_t count, int position,
                      Pair* HWY_RESTRICT pairs) {
  const hn::RebindToUnsigned<D> bits;
  const auto shifter_at = [&](int at) HWY_ATTR {
    return hn::BitCast(d, hn::Set(bits, static_cast<std::uint64_t>(2 * at + 3) << 51U));
  };
  const auto low_shifter = shifter_at(position);
  const auto high_shifter = shifter_at(position + Pair::bits);
  auto sizes = hn::Zero(bits);
  auto rests = hn::Zero(d);
  for (std::size_t i = 0; i < count; i += hn::Lanes(d)) {
    const auto weight = hn::LoadU(d, weights + i);
    const auto upper = hn::Add(weight, high_shifter);
    const auto rest = hn::Sub(weight, hn::Sub(upper, high_shifter));
    const auto lower = hn::Add(rest, low_shifter);
    const auto high = hn::Sub(hn::BitCast(bits, upper), hn::BitCast(bits, high_shifter));
    const auto low = hn::Sub(hn::BitCast(bits, lower), hn::BitCast(bits, low_shifter));
    rests = hn::Or(rests, hn::Sub(rest, hn::Sub(lower, low_shifter)));
    sizes = hn::Or(sizes, hn::Add(high, hn::Set(bits, std::uint64_t{1} << Pair::bits)));
    auto* to = reinterpret_cast<std::uint64_t*>(pairs + i);
    if constexpr (hn::MaxLanes(D()) == 1) {
      hn::Store(low, bits, to);
      hn::Store(high, bits, to + 1);
    } else {
      hn::Store(InterleaveLower(bits, low, high), bits, to);
      hn::Store(InterleaveUpper(bits, low, high), bits, to + hn::Lanes(d));
    }
  }
  const auto faults =
      hn::Or(hn::ShiftRight<Pair::bits + 1>(sizes), hn::ShiftLeft<1>(hn::BitCast(bits, rests)));
  return hn::AllTrue(bits, hn::Eq(faults, hn::Zero(bits)));
}

HWY_INLINE void add_pair(const Pair& term, Pair& sum) {
  const hn::CappedTag<std::int64_t, 2> d;
  const auto* from = reinterpret_cast<const std::int64_t*>(&term);
  auto* to = reinterpret_cast<std::int64_t*>(&sum);
  for (std::size_t k = 0; k < 2; k += hn::Lanes(d))
    hn::Store(hn::Add(hn::Load(d, from + k), hn::Load(d, to + k)), d, to + k);
}

bool add_pairs(const double* weights, const std::uint32_t* cells, std::size_t count, PairTable table) {
  constexpr std::size_t step = 8;  // a cache line of weights
  HWY_ALIGN std::array<Pair, PairTable::max_count> terms;
  const hn::CappedTag<double, step> d;
  const std::size_t lanes = hn::Lanes(d);
  const std::size_t whole = count / step * step;
  if (!split(d, weights, whole, table.position, terms.data()) ||
      !split(hn::CappedTag<double, 1>(), weights + whole, count - whole, table.position,
             terms.data() + whole))
    return false;
  std::array<Pair*, PairTable::max_copies> copies;
  for (std::size_t k = 0; k < copies.size(); ++k) copies[k] = table.pairs + k * table.pitch;
  for (std::size_t i = 0; i < whole; i += step) {
    __builtin_prefetch(reinterpret_cast<const char*>(weights + i) + prefetch_bytes);
#pragma GCC unroll 8
    for (std::size_t k = 0; k < step; ++k) {
      const std::size_t lane = k % lanes;
      add_pair(terms[i + k - lane + lane / 2 + lane % 2 * lanes / 2],
               copies[k % copies.size()][cells[i + k]]);
    }
  }
  for (std::size_t i = whole; i < count; ++i) add_pair(terms[i], table.pairs[cells[i]]);
  return true;
}

}  // namespace ogive::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ogive::cpu {

HWY_EXPORT(widen);
HWY_EXPORT(limb_span);
HWY_EXPORT(add_weights);
HWY_EXPORT(max_magnitude);
HWY_EXPORT(add_pairs);

void simd_widen(const float* from, std::size_t count, double* to) {
  HWY_DYNAMIC_DISPATCH(widen)(from, count, to);
}

std::optional<detail::LimbSpan> simd_limb_span(const double* weights, std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(limb_span)(weights, count);
}

void simd_add_weights(const double* weights, const std::uint32_t* cells, std::size_t count,
                      detail::LimbSpan span, const LimbRows& rows) {
  HWY_DYNAMIC_DISPATCH(add_weights)(weights, cells, count, span, rows);
}

double simd_max_magnitude(const double* weights, std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(max_magnitude)(weights, count);
}

bool simd_add_pairs(const double* weights, const std::uint32_t* cells, std::size_t count,
                    const PairTable& table) {
  return HWY_DYNAMIC_DISPATCH(add_pairs)(weights, cells, count, table);
}

}  // namespace ogive::cpu
#endif
