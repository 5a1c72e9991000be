// The SIMD kernels of exact sums. add_weights converts each float64 weight to a 128-bit integer and the
// address of its limb, then adds them in a scalar loop, whose loads and stores limit it to about three cycles
// a weight. split and add_pairs are the fast path of pair_sums.hpp, limited by memory and the additions to
// about two. add_row does the same for rows.hpp, and add_digits serves small fills.

#include <algorithm>
#include <array>
#include <bit>

#include "histogram/cpu/simd_histogram.hpp"
#include "system/intrinsics.hpp"

// Lets the next loop be vectorised even if its output is one of its inputs.
#ifdef __clang__
#define OGIVE_INDEPENDENT_ITERATIONS _Pragma("clang loop vectorize(assume_safety)")
#else
#define OGIVE_INDEPENDENT_ITERATIONS _Pragma("GCC ivdep")
#endif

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
    detail::prefetch(reinterpret_cast<const char*>(from + i) + prefetch_bytes);
    hn::StoreU(hn::PromoteTo(d, hn::LoadU(floats, from + i)), d, to + i);
  }
  for (; i < count; ++i) to[i] = from[i];
}

/// The compiler vectorises this loop for each target and exponent.
void raise(const double* from, std::size_t count, detail::Power power, double centre, double* to) {
  OGIVE_INDEPENDENT_ITERATIONS
  for (std::size_t i = 0; i < count; ++i) to[i] = power.of_centred(from[i] - centre);
}

/// The compiler vectorises these loops for each target that has a fused multiply-add.
void multiply(const double* a, const double* b, std::size_t count, bool remainder, double* to) {
  if (remainder) {
    OGIVE_INDEPENDENT_ITERATIONS
    for (std::size_t i = 0; i < count; ++i) to[i] = detail::remainder_of<detail::HostMath>(a[i], b[i]);
  } else {
    OGIVE_INDEPENDENT_ITERATIONS
    for (std::size_t i = 0; i < count; ++i) to[i] = a[i] * b[i];
  }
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

/// A vector of float64 weights, each of which is +-magnitude units of 2^position times the smallest float64.
template <class D>
struct Unpacked {
  HWY_INLINE Unpacked(D d, const double* weights) {
    constexpr std::uint64_t hidden = std::uint64_t{1} << 52U;
    const auto bits = hn::BitCast(d, hn::LoadU(hn::RebindToFloat<D>(), weights));
    const auto field = hn::ShiftRight<53>(hn::ShiftLeft<1>(bits));
    const auto denormal = hn::Eq(field, hn::Zero(d));
    sign = hn::BitCast(d, hn::BroadcastSignBit(hn::BitCast(hn::RebindToSigned<D>(), bits)));
    position = hn::IfThenZeroElse(denormal, hn::Sub(field, hn::Set(d, 1)));
    magnitude = hn::OrAnd(hn::IfThenZeroElse(denormal, hn::Set(d, hidden)), bits, hn::Set(d, hidden - 1));
  }

  HWY_INLINE hn::Vec<D> with_sign(hn::Vec<D> size) const { return hn::Sub(hn::Xor(size, sign), sign); }

  hn::Vec<D> sign;  ///< all ones if negative
  hn::Vec<D> position;
  hn::Vec<D> magnitude;
};

void add_weights(const double* weights, const std::uint32_t* cells, std::size_t count, LimbSpan span,
                 LimbRows rows) {
  constexpr std::size_t run = 64;
  const hn::CappedTag<std::uint64_t, run> d;
  const hn::RebindToSigned<decltype(d)> as_signed;
  const hn::Rebind<std::uint32_t, decltype(d)> words;
  std::size_t done = 0;
  for (; done + run <= count; done += run) {
    HWY_ALIGN std::array<std::uint64_t, run> lows;
    HWY_ALIGN std::array<std::uint64_t, run> highs;
    HWY_ALIGN std::array<std::uint32_t, run> places;
    for (std::size_t i = 0; i < run; i += hn::Lanes(d)) {
      detail::prefetch(reinterpret_cast<const char*>(weights + done + i) + prefetch_bytes);
      const Unpacked weight(d, weights + done + i);
      const auto position = weight.position;
      const auto mantissa = weight.with_sign(weight.magnitude);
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
      for (const std::uint32_t place : places) detail::prefetch_to_write(rows.limbs + place);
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

/// Adds the N words at `from` to those at `to`, and returns the bitwise or of each lane's sums.
template <std::size_t N, class D>
HWY_INLINE hn::Vec<D> add_words(D d, const std::uint64_t* from, std::uint64_t* to) {
  auto any = hn::Zero(d);
  for (std::size_t k = 0; k < N; k += hn::Lanes(d)) {
    const auto sum = hn::Add(hn::Load(d, from + k), hn::LoadU(d, to + k));
    hn::StoreU(sum, d, to + k);
    any = hn::Or(any, sum);
  }
  return any;
}

/// Each weight becomes three digits and a zero, which one vector addition adds to four adjacent limbs.
bool add_digits(const double* weights, const std::uint32_t* cells, std::size_t count, detail::LimbArray limbs,
                std::uint32_t origin, std::uint32_t none) {
  constexpr std::size_t run = 32;
  constexpr std::size_t words = detail::Limbs<double>::reach + 1;
  const hn::CappedTag<std::uint64_t, run> d;
  const auto low_bits = hn::Set(d, 0xFFFFFFFF);
  const auto rows = hn::Set(d, limbs.limb_count - words + 1);
  auto not_finite = hn::FirstN(d, 0);
  for (std::size_t done = 0; done < count; done += run) {
    const std::size_t length = std::min(run, count - done);
    HWY_ALIGN std::array<double, run> padded;
    const double* block = weights + done;
    if (length < run) {
      padded.fill(0);
      block = std::copy_n(block, length, padded.begin()) - length;
    }
    std::array<std::uint64_t*, run> places;
    for (std::size_t i = 0; i < length; ++i) {
      places[i] = &limbs.at(0, origin + std::min(cells[done + i], none - 1));
      detail::prefetch_to_write(places[i]);
      detail::prefetch_to_write(places[i] + limbs.limb_count - 1);
    }
    HWY_ALIGN std::array<std::uint64_t, words * run> digits;
    HWY_ALIGN std::array<std::uint64_t, run> first_rows;
    for (std::size_t i = 0; i < length; i += hn::Lanes(d)) {
      const Unpacked weight(d, block + i);
      const auto special = hn::Eq(weight.position, hn::Set(d, 2 * detail::exponent_bias<double>));
      not_finite = hn::Or(not_finite, special);
      const auto row = hn::Sub(hn::ShiftRight<5>(weight.position), hn::Set(d, limbs.first_limb));
      const auto fits = hn::AndNot(special, hn::Lt(row, rows));
      const auto size = hn::IfThenElseZero(fits, weight.magnitude);
      const auto shift = hn::And(weight.position, hn::Set(d, detail::limb_bits - 1));
      const auto upper = hn::Shr(size, hn::Sub(hn::Set(d, detail::limb_bits), shift));
      hn::StoreInterleaved4(weight.with_sign(hn::And(hn::Shl(size, shift), low_bits)),
                            weight.with_sign(hn::And(upper, low_bits)),
                            weight.with_sign(hn::ShiftRight<detail::limb_bits>(upper)), hn::Zero(d), d,
                            &digits[words * i]);
      hn::Store(hn::IfThenElseZero(fits, row), d, &first_rows[i]);
    }
    for (std::size_t i = 0; i < length; ++i) {
      if (cells[done + i] != none)
        add_words<words>(hn::CappedTag<std::uint64_t, words>(), &digits[words * i],
                         places[i] + first_rows[i]);
    }
  }
  return hn::AllFalse(d, not_finite);
}

double max_magnitude(const double* weights, std::size_t count) {
  const hn::ScalableTag<double> d;
  auto sizes = hn::Zero(d);
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d))
    sizes = hn::Max(sizes, hn::Abs(hn::LoadU(d, weights + i)));
  double greatest = hn::GetLane(hn::MaxOfLanes(d, sizes));
  for (; i < count; ++i) greatest = detail::greater(greatest, std::abs(weights[i]));
  return greatest;
}

/// A cache line of weights. The order of the terms differs from that of the weights only within a step.
constexpr std::size_t step = 8;

/// Splits weights into pairs. Adding 1.5 * 2^52 units rounds a number to whole units and leaves their count
/// in the low bits; the remainder is exact, and is split again.
template <class D>
struct Splitter {
  using Bits = hn::Vec<hn::RebindToUnsigned<D>>;

  struct Halves {
    Bits low;
    Bits high;
    Bits size;  ///< too large if the weight is
    hn::Vec<D> lost;
  };

  HWY_INLINE explicit Splitter(int position)
      : low_shifter(shifter_at(position)), high_shifter(shifter_at(position + Pair::bits)) {}

  static HWY_INLINE hn::Vec<D> shifter_at(int at) {
    return hn::BitCast(D(), hn::Set(bits, static_cast<std::uint64_t>(2 * at + 3) << 51U));
  }

  HWY_INLINE Halves operator()(const double* weights) const {
    detail::prefetch(reinterpret_cast<const char*>(weights) + prefetch_bytes);
    const auto weight = hn::LoadU(D(), weights);
    const auto upper = hn::Add(weight, high_shifter);
    const auto rest = hn::Sub(weight, hn::Sub(upper, high_shifter));
    const auto lower = hn::Add(rest, low_shifter);
    const auto high = hn::Sub(hn::BitCast(bits, upper), hn::BitCast(bits, high_shifter));
    return {hn::Sub(hn::BitCast(bits, lower), hn::BitCast(bits, low_shifter)), high,
            hn::Add(high, hn::Set(bits, std::uint64_t{1} << Pair::bits)),
            hn::Sub(rest, hn::Sub(lower, low_shifter))};
  }

  /// Not zero for a misfit. The arguments may be the bitwise or of many.
  static HWY_INLINE Bits faults(Bits size, hn::Vec<D> lost) {
    return hn::Or(hn::ShiftRight<Pair::bits + 1>(size), hn::ShiftLeft<1>(hn::BitCast(bits, lost)));
  }

  static constexpr hn::RebindToUnsigned<D> bits{};
  hn::Vec<D> low_shifter;
  hn::Vec<D> high_shifter;
};

/// Converts the weights from `begin` to `end`, a multiple of the lanes apart, to pairs, and returns whether
/// all are exact and in range. With Sifts, it also zeroes and lists those that are not. A vector's even lanes
/// are stored first, to save shuffles.
template <bool Sifts, class D>
HWY_INLINE bool split_vectors(D d, const double* HWY_RESTRICT weights, std::size_t begin, std::size_t end,
                              int position, PairTerms& terms) {
  const hn::RebindToUnsigned<D> bits;
  const Splitter<D> splitter(position);
  const auto is_fault = [&](auto size, auto rest)
                            HWY_ATTR { return hn::Ne(splitter.faults(size, rest), hn::Zero(bits)); };
  auto sizes = hn::Zero(bits);
  auto rests = hn::Zero(d);
  for (std::size_t i = begin; i < end; i += hn::Lanes(d)) {
    auto [low, high, size, lost] = splitter(weights + i);
    rests = hn::Or(rests, lost);
    sizes = hn::Or(sizes, size);
    if constexpr (Sifts) {
      const auto faults = is_fault(size, lost);
      high = hn::IfThenZeroElse(faults, high);
      low = hn::IfThenZeroElse(faults, low);
      std::array<std::uint8_t, 8> lanes{};
      hn::StoreMaskBits(bits, faults, lanes.data());
      for (unsigned left = lanes[0]; left != 0; left &= left - 1)
        terms.misfits[terms.misfit_count++] = static_cast<std::uint16_t>(i + std::countr_zero(left));
    }
    auto* to = reinterpret_cast<std::uint64_t*>(&terms.pairs[i]);
    if constexpr (hn::MaxLanes(D()) == 1) {
      hn::Store(low, bits, to);
      hn::Store(high, bits, to + 1);
    } else {
      hn::Store(InterleaveLower(bits, low, high), bits, to);
      hn::Store(InterleaveUpper(bits, low, high), bits, to + hn::Lanes(d));
    }
  }
  return hn::AllFalse(bits, is_fault(sizes, rests));
}

void split(const double* weights, std::size_t count, int position, PairTerms& terms) {
  const hn::CappedTag<double, step> d;
  const std::size_t whole = count / step * step;
  terms.misfit_count = 0;
  if (!split_vectors<false>(d, weights, 0, whole, position, terms))
    split_vectors<true>(d, weights, 0, whole, position, terms);
  split_vectors<true>(hn::CappedTag<double, 1>(), weights, whole, count, position, terms);
}

/// Adds every weight with no branch. If any proves to be a misfit, it takes those vectors out again.
template <class D>
HWY_INLINE std::uint16_t* add_vectors(D d, const double* weights, std::size_t begin, std::size_t end,
                                      int position, std::uint64_t* lows, std::uint64_t* highs,
                                      std::uint16_t* left) {
  const hn::RebindToUnsigned<D> bits;
  const Splitter<D> splitter(position);
  const auto all_fit = [&](auto size, auto lost) HWY_ATTR {
    return hn::AllTrue(bits, hn::Eq(splitter.faults(size, lost), hn::Zero(bits)));
  };
  auto sizes = hn::Zero(bits);
  auto rests = hn::Zero(d);
  for (std::size_t i = begin; i < end; i += hn::Lanes(d)) {
    const auto [low, high, size, lost] = splitter(weights + i);
    sizes = hn::Or(sizes, size);
    rests = hn::Or(rests, lost);
    hn::StoreU(hn::Add(hn::LoadU(bits, lows + i), low), bits, lows + i);
    hn::StoreU(hn::Add(hn::LoadU(bits, highs + i), high), bits, highs + i);
  }
  if (HWY_LIKELY(all_fit(sizes, rests))) return left;
  for (std::size_t i = begin; i < end; i += hn::Lanes(d)) {
    const auto [low, high, size, lost] = splitter(weights + i);
    if (all_fit(size, lost)) continue;
    hn::StoreU(hn::Sub(hn::LoadU(bits, lows + i), low), bits, lows + i);
    hn::StoreU(hn::Sub(hn::LoadU(bits, highs + i), high), bits, highs + i);
    for (std::size_t lane = 0; lane < hn::Lanes(d); ++lane) *left++ = static_cast<std::uint16_t>(i + lane);
  }
  return left;
}

std::size_t add_row(const double* weights, std::size_t count, int position, std::uint64_t* lows,
                    std::uint64_t* highs, std::uint16_t* left) {
  const hn::ScalableTag<double> d;
  const std::size_t whole = count / hn::Lanes(d) * hn::Lanes(d);
  std::uint16_t* end = add_vectors(d, weights, 0, whole, position, lows, highs, left);
  return add_vectors(hn::CappedTag<double, 1>(), weights, whole, count, position, lows, highs, end) - left;
}

HWY_INLINE bool is_one_cell(const std::uint32_t* cells) {
  const hn::CappedTag<std::uint32_t, step> d;
  auto same = hn::Eq(hn::LoadU(d, cells), hn::Set(d, cells[0]));
  for (std::size_t k = hn::Lanes(d); k < step; k += hn::Lanes(d))
    same = hn::And(same, hn::Eq(hn::LoadU(d, cells + k), hn::Set(d, cells[0])));
  return hn::AllTrue(d, same);
}

bool add_pairs(const PairTerms& terms, const std::uint32_t* cells, std::size_t count, PairTable table) {
  constexpr std::size_t prefetch_cells = 64;
  const hn::CappedTag<std::uint64_t, 2> d;
  const std::size_t lanes = hn::Lanes(hn::CappedTag<double, step>());
  const std::size_t whole = count / step * step;
  auto sums = hn::Zero(d);
  const auto add = [&](const Pair& term, Pair& sum) HWY_ATTR {
    sums = hn::Or(sums, add_words<2>(d, reinterpret_cast<const std::uint64_t*>(&term),
                                     reinterpret_cast<std::uint64_t*>(&sum)));
  };
  const std::array<Pair*, PairTable::max_copies> copies{table.pairs, table.pairs + table.pitch};
  for (std::size_t i = 0; i < whole; i += step) {
    for (std::size_t k = i + prefetch_cells;
         table.prefetches && k < std::min(count, i + prefetch_cells + step); ++k)
      detail::prefetch_to_write(table.pairs + cells[k]);
    if (is_one_cell(cells + i)) {  // as in sorted samples, where each addition would wait for the one before
      Pair total{};
      for (std::size_t k = 0; k < step; ++k)
        total = {total.low + terms.pairs[i + k].low, total.high + terms.pairs[i + k].high};
      add(total, table.pairs[cells[i]]);
      continue;
    }
#pragma GCC unroll 8
    for (std::size_t k = 0; k < step; ++k) {
      const std::size_t lane = k % lanes;
      add(terms.pairs[i + k - lane + lane / 2 + lane % 2 * lanes / 2],
          copies[k % copies.size()][cells[i + k]]);
    }
  }
  for (std::size_t i = whole; i < count; ++i) add(terms.pairs[i], table.pairs[cells[i]]);
  return !hn::AllTrue(d, hn::Eq(hn::ShiftRight<63>(sums), hn::Zero(d)));
}

}  // namespace ogive::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ogive::cpu {

HWY_EXPORT(widen);
HWY_EXPORT(limb_span);
HWY_EXPORT(add_weights);
HWY_EXPORT(max_magnitude);
HWY_EXPORT(raise);
HWY_EXPORT(multiply);
HWY_EXPORT(add_digits);
HWY_EXPORT(split);
HWY_EXPORT(add_pairs);
HWY_EXPORT(add_row);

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

void simd_raise(const double* from, std::size_t count, const detail::Power& power, double centre,
                double* to) {
  HWY_DYNAMIC_DISPATCH(raise)(from, count, power, centre, to);
}

void simd_multiply(const double* a, const double* b, std::size_t count, bool remainder, double* to) {
  HWY_DYNAMIC_DISPATCH(multiply)(a, b, count, remainder, to);
}

bool simd_add_digits(const double* weights, const std::uint32_t* cells, std::size_t count,
                     const detail::LimbArray& limbs, std::uint32_t origin, std::uint32_t none) {
  return HWY_DYNAMIC_DISPATCH(add_digits)(weights, cells, count, limbs, origin, none);
}

void simd_split(const double* weights, std::size_t count, int position, PairTerms& terms) {
  HWY_DYNAMIC_DISPATCH(split)(weights, count, position, terms);
}

std::size_t simd_add_row(const double* weights, std::size_t count, int position, std::uint64_t* lows,
                         std::uint64_t* highs, std::uint16_t* left) {
  return HWY_DYNAMIC_DISPATCH(add_row)(weights, count, position, lows, highs, left);
}

bool simd_add_pairs(const PairTerms& terms, const std::uint32_t* cells, std::size_t count,
                    const PairTable& table) {
  return HWY_DYNAMIC_DISPATCH(add_pairs)(terms, cells, count, table);
}

}  // namespace ogive::cpu
#endif
