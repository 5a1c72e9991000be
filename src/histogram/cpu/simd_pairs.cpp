
#include <array>

#include "histogram/cpu/simd_histogram.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "histogram/cpu/simd_pairs.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ogive::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr std::size_t prefetch_bytes = 4096;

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

HWY_EXPORT(max_magnitude);
HWY_EXPORT(add_pairs);

double simd_max_magnitude(const double* weights, std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(max_magnitude)(weights, count);
}

bool simd_add_pairs(const double* weights, const std::uint32_t* cells, std::size_t count,
                    const PairTable& table) {
  return HWY_DYNAMIC_DISPATCH(add_pairs)(weights, cells, count, table);
}

}  // namespace ogive::cpu
#endif
