// Direct Gaussian sums, with samples across the lanes, so that one query is as fast as many. A first pass
// over a block leaves squared distances and their least. The second sums 2^(-rate * (distance - least so
// far)), so that the largest term is 1 and far tails lose nothing. Limited by the FMA units.

#include <cmath>
#include <numbers>

#include "cpu/simd.hpp"
#include "ogive/detail/exp2.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd_kde.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ogive::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Dimensions are summed in groups, so that rounding grows with this plus their number, not with d.
constexpr std::size_t dimension_group = 32;
/// A block whose every term is this many powers of two below the largest changes no digit of the sum.
constexpr double negligible = 110;

/// Vectors of at most 16 lanes, so that four of them divide SampleBlock::count_step.
template <class Real>
using Tag = hn::CappedTag<Real, 16>;

/// sum + 2^(rate * x), for a product that is from minus the exponent's bias, which gives zero, to 0.
template <class Real, class V>
HWY_INLINE V add_exp2(V x, V rate, V sum) {
  const Tag<Real> d;
  const hn::RebindToUnsigned<Tag<Real>> bits;
  const V shifted = hn::MulAdd(x, rate, hn::Set(d, detail::exp2_shifter<Real>));
  const V fraction = hn::MulAdd(x, rate, hn::Sub(hn::Set(d, detail::exp2_shifter<Real>), shifted));
  V p = hn::Set(d, detail::exp2_coefficient<Real>(0));
  for (int i = 1; i < detail::exp2_terms<Real>; ++i) {
    p = hn::MulAdd(p, fraction, hn::Set(d, detail::exp2_coefficient<Real>(i)));
  }
  return hn::MulAdd(p, hn::BitCast(d, hn::ShiftLeft<detail::mantissa_bits<Real>>(hn::BitCast(bits, shifted))),
                    sum);
}

/// Adds the squared differences of dimensions [first, last) to `start`, for two queries and four vectors of
/// samples at a time: eight independent sums keep the FMA units busy.
template <class Real, std::size_t Queries>
HWY_INLINE void add_squares(const SampleBlock<Real>& block, const Real* queries, std::size_t first,
                            std::size_t last, Real (*HWY_RESTRICT distances)[SampleBlock<Real>::max_count],
                            Real* least) {
  const Tag<Real> d;
  using V = hn::Vec<Tag<Real>>;
  const std::size_t lanes = hn::Lanes(d);
  const std::size_t pitch = block.pitch;
  const std::size_t dimensions = block.dimensions;
  const Real* penalties = block.rows + dimensions * pitch;
  V lowest[Queries];
  for (V& v : lowest) v = hn::Set(d, detail::infinity<Real>);
  for (std::size_t i = 0; i < block.count; i += 4 * lanes) {
    V squares[Queries][4];
    for (std::size_t q = 0; q < Queries; ++q) {
      for (std::size_t k = 0; k < 4; ++k)
        squares[q][k] = first == 0 ? hn::LoadU(d, penalties + i + k * lanes) : hn::Zero(d);
    }
    for (std::size_t j = first; j < last; ++j) {
      const Real* row = block.rows + j * pitch + i;
      for (std::size_t q = 0; q < Queries; ++q) {
        const V query = hn::Set(d, queries[q * dimensions + j]);
        for (std::size_t k = 0; k < 4; ++k) {
          const V difference = hn::Sub(query, hn::LoadU(d, row + k * lanes));
          squares[q][k] = hn::MulAdd(difference, difference, squares[q][k]);
        }
      }
    }
    for (std::size_t q = 0; q < Queries; ++q) {
      for (std::size_t k = 0; k < 4; ++k) {
        Real* at = distances[q] + i + k * lanes;
        if (first != 0) squares[q][k] = hn::Add(squares[q][k], hn::Load(d, at));
        hn::Store(squares[q][k], d, at);
      }
      const V four = hn::Min(hn::Min(squares[q][0], squares[q][1]), hn::Min(squares[q][2], squares[q][3]));
      lowest[q] = hn::Min(lowest[q], four);
    }
  }
  for (std::size_t q = 0; q < Queries; ++q) least[q] = hn::GetLane(hn::MinOfLanes(d, lowest[q]));
}

template <class Real>
HWY_NOINLINE void add_terms(const SampleBlock<Real>& block, const Real* distances, Real least,
                            KernelSum& total) {
  const double gain = block.rate * (total.nearest - least);
  if (!(gain > -negligible) || least == detail::infinity<Real>) return;
  if (gain > 0) total = {least, total.sum * std::exp2(-gain)};

  const Tag<Real> d;
  const std::size_t lanes = hn::Lanes(d);
  const auto nearest = hn::Set(d, static_cast<Real>(total.nearest));
  const auto rate = hn::Set(d, block.rate);
  const auto cutoff = hn::Set(d, -detail::exponent_bias<Real> / block.rate);
  // A lane sums at most 64 terms before they move to float64.
  for (std::size_t begin = 0; begin < block.count; begin += 128 * lanes) {
    auto even = hn::Zero(d);
    auto odd = hn::Zero(d);
    for (std::size_t i = begin; i < std::min(block.count, begin + 128 * lanes); i += 2 * lanes) {
      even = add_exp2<Real>(hn::Max(hn::Sub(nearest, hn::Load(d, distances + i)), cutoff), rate, even);
      odd = add_exp2<Real>(hn::Max(hn::Sub(nearest, hn::Load(d, distances + i + lanes)), cutoff), rate, odd);
    }
    total.sum += hn::GetLane(hn::SumOfLanes(d, hn::Add(even, odd)));
  }
}

template <class Real, std::size_t Queries>
HWY_NOINLINE void add_queries(const SampleBlock<Real>& block, const Real* queries, KernelSum* sums) {
  HWY_ALIGN Real distances[Queries][SampleBlock<Real>::max_count];
  Real least[Queries];
  if (block.dimensions == 1) {  // a constant, with which the queries stay in registers
    add_squares<Real, Queries>(block, queries, 0, 1, distances, least);
  } else {
    add_squares<Real, Queries>(block, queries, 0, std::min(block.dimensions, dimension_group), distances,
                               least);
  }
  for (std::size_t first = dimension_group; first < block.dimensions; first += dimension_group) {
    add_squares<Real, Queries>(block, queries, first, std::min(block.dimensions, first + dimension_group),
                               distances, least);
  }
  for (std::size_t q = 0; q < Queries; ++q) add_terms(block, distances[q], least[q], sums[q]);
}

template <class Real>
void add_block(const SampleBlock<Real>& block, const Real* queries, std::size_t count, KernelSum* sums) {
  std::size_t q = 0;
  for (; q + 2 <= count; q += 2) add_queries<Real, 2>(block, queries + q * block.dimensions, sums + q);
  if (q < count) add_queries<Real, 1>(block, queries + q * block.dimensions, sums + q);
}

template <class Real>
bool scale(const Real* from, std::size_t count, Real factor, Real* to) {
  const Tag<Real> d;
  const std::size_t lanes = hn::Lanes(d);
  auto finite = hn::FirstN(d, lanes);
  std::size_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    __builtin_prefetch(from + i + count);  // the next block, which arrives while this one is summed
    const auto scaled = hn::Mul(hn::LoadU(d, from + i), hn::Set(d, factor));
    finite = hn::And(finite, hn::Le(hn::Abs(scaled), hn::Set(d, detail::largest<Real>)));
    hn::StoreU(scaled, d, to + i);
  }
  bool all_finite = hn::AllTrue(d, finite);
  for (; i < count; ++i) {
    to[i] = from[i] * factor;
    all_finite = all_finite && detail::is_finite(to[i]);
  }
  return all_finite;
}

void penalties(double* weights, std::size_t count, double largest, double rate) {
  const Tag<double> d;
  // Highway's logarithm takes normal numbers. The rare ratio below those is taken as a difference of logs.
  const auto tiny = hn::Set(d, 0x1p-1000);
  const double factor = -std::numbers::log2e / rate;
  for (std::size_t i = 0; i < count; i += hn::Lanes(d)) {
    const auto weight = hn::LoadU(d, weights + i);
    const auto ratio = hn::Div(weight, hn::Set(d, largest));
    const auto zero = hn::Eq(weight, hn::Zero(d));
    if (HWY_LIKELY(hn::AllFalse(d, hn::AndNot(zero, hn::Lt(ratio, tiny))))) {
      const auto penalty = hn::Mul(hn::Log(d, hn::Max(ratio, tiny)), hn::Set(d, factor));
      hn::StoreU(hn::IfThenElse(zero, hn::Set(d, detail::infinity<double>), penalty), d, weights + i);
      continue;
    }
    for (std::size_t k = i; k < i + hn::Lanes(d); ++k)
      weights[k] = (std::log(weights[k]) - std::log(largest)) * factor;
  }
}

AllKdeKernels kde_kernels() {
  return {{add_block<float>, scale<float>, penalties}, {add_block<double>, scale<double>, penalties}};
}

}  // namespace ogive::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ogive::cpu {

HWY_EXPORT(kde_kernels);

AllKdeKernels best_kde_kernels() {
  return HWY_DYNAMIC_DISPATCH(kde_kernels)();
}

}  // namespace ogive::cpu
#endif
