// The direct sum's inner loops. Each SIMD lane holds a sample, so one query fills a vector as well as many
// do. A first pass over a block stores the squared distances and finds their minimum. Non-Gaussian kernels
// then turn the distances into heights and exponents. A last pass sums 2^(-rate * (exponent - least exponent
// so far)): a running log-sum-exp, in which far tails do not underflow. Limited by the FMA units.

#include <cmath>
#include <numbers>

#include "kde/direct/cpu/simd_sum.hpp"
#include "kde/profiles.hpp"
#include "numeric/exp2.hpp"
#include "system/intrinsics.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kde/direct/cpu/simd_sum.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include "kde/cpu/simd_profiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ogive::cpu::HWY_NAMESPACE {

/// Dimensions are summed in groups of this size, so the rounding error grows with size + groups, not with d.
constexpr std::size_t dimension_group = 32;
/// Skip a block if its terms are all below 2^-this times the largest so far: it cannot change the sum.
constexpr double negligible = 110;

/// Vectors of at most 16 lanes, so that four of them divide SampleBlock::count_step.
template <class Real>
using Tag = hn::CappedTag<Real, 16>;

/// Adds the squared differences in dimensions [first, last) to `distances`, which start as the penalties, and
/// finds each query's `least`. Two queries by four vectors give the FMA units eight independent sums.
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

/// Replaces each vector of a block's `values` by `change(vector, its index)`, and returns the least result.
template <class Real, class Change>
HWY_INLINE Real transform(const SampleBlock<Real>& block, Real* values, Change change) {
  const Tag<Real> d;
  auto lowest = hn::Set(d, detail::infinity<Real>);
  for (std::size_t i = 0, count = block.count; i < count; i += hn::Lanes(d)) {
    const auto changed = change(hn::Load(d, values + i), i);
    hn::Store(changed, d, values + i);
    lowest = hn::Min(lowest, changed);
  }
  return hn::GetLane(hn::MinOfLanes(d, lowest));
}

/// Runs `sum = add(index, sum)` over the vectors of a block, and adds the result to `total`.
template <class Real, class Add>
HWY_INLINE void accumulate(const SampleBlock<Real>& block, KernelSum& total, Add add) {
  const Tag<Real> d;
  const std::size_t lanes = hn::Lanes(d);
  // To bound rounding, a lane adds at most 64 terms before they move to the float64 total.
  for (std::size_t begin = 0; begin < block.count; begin += 128 * lanes) {
    auto even = hn::Zero(d);
    auto odd = hn::Zero(d);
    for (std::size_t i = begin; i < std::min(block.count, begin + 128 * lanes); i += 2 * lanes) {
      even = add(i, even);
      odd = add(i + lanes, odd);
    }
    total.sum += hn::GetLane(hn::SumOfLanes(d, hn::Add(even, odd)));
  }
}

template <class Real>
void leave_out(const SampleBlock<Real>& block, std::int64_t sample, Real* squares, Real& least) {
  const auto at = static_cast<std::size_t>(sample - block.first);
  if (HWY_LIKELY(at >= block.count)) return;
  squares[at] = detail::infinity<Real>;
  least = transform(block, squares, [](auto square, std::size_t) HWY_ATTR { return square; });
}

template <class Real, bool HasHeights = false>
HWY_NOINLINE void add_terms(const SampleBlock<Real>& block, const Real* exponents, Real least,
                            KernelSum& total, const Real* heights = nullptr) {
  const double gain = block.rate * (total.min_exponent - least);
  if (!(gain > -negligible) || least == detail::infinity<Real>) return;
  total.lower_to(least, block.rate);

  const Tag<Real> d;
  const auto origin = hn::Set(d, static_cast<Real>(total.min_exponent));
  const auto rate = hn::Set(d, block.rate);
  const auto cutoff = hn::Set(d, -detail::exponent_bias<Real> / block.rate);
  accumulate(block, total, [&](std::size_t i, auto sum) HWY_ATTR {
    const auto x = hn::Max(hn::Sub(origin, hn::Load(d, exponents + i)), cutoff);
    if constexpr (HasHeights) {
      return hn::MulAdd(add_exp2(d, x, rate, hn::Zero(d)), hn::Load(d, heights + i), sum);
    } else {
      return add_exp2(d, x, rate, sum);
    }
  });
}

/// For the exponential kernel, and for the Gaussian with late penalties.
template <class Real>
HWY_NOINLINE void add_exponential_terms(const SampleBlock<Real>& block, Real* squares, KernelSum& total) {
  const Tag<Real> d;
  const auto stretch = hn::Set(d, block.stretch);
  const Real* penalties = block.late_penalties;
  const bool gaussian = block.kernel == Kernel::gaussian;
  const Real least = transform(block, squares, [&](auto square, std::size_t i) HWY_ATTR {
    return hn::MulAdd(gaussian ? square : hn::Sqrt(square), stretch,
                      penalties != nullptr ? hn::LoadU(d, penalties + i) : hn::Zero(d));
  });
  add_terms<Real>(block, squares, least, total);
}

template <class Real>
HWY_NOINLINE void add_compact_terms(const SampleBlock<Real>& block, Real* squares, Real least_square,
                                    KernelSum& total) {
  if (!(least_square * block.stretch < 1)) return;
  const Tag<Real> d;
  const Kernel kernel = block.kernel;
  const auto stretch = hn::Set(d, block.stretch);
  const Real* penalties = block.late_penalties;
  if (penalties == nullptr) {  // every exponent is zero
    total.min_exponent = 0;
    return accumulate(block, total, [&](std::size_t i, auto sum) HWY_ATTR {
      return hn::Add(
          sum, compact_height(VectorOps<Tag<Real>>{}, kernel, hn::Mul(hn::Load(d, squares + i), stretch)));
    });
  }
  HWY_ALIGN Real heights[SampleBlock<Real>::max_count];
  const Real least = transform(block, squares, [&](auto square, std::size_t i) HWY_ATTR {
    const auto height = compact_height(VectorOps<Tag<Real>>{}, kernel, hn::Mul(square, stretch));
    hn::Store(height, d, heights + i);
    return hn::IfThenElse(hn::Gt(height, hn::Zero(d)), hn::LoadU(d, penalties + i),
                          hn::Set(d, detail::infinity<Real>));
  });
  add_terms<Real, true>(block, squares, least, total, heights);
}

template <class Real, std::size_t Queries>
HWY_NOINLINE void add_queries(const SampleBlock<Real>& block, const Real* all_queries,
                              const std::int64_t* excluded, std::size_t first_query, KernelSum* sums) {
  const Real* queries = all_queries + first_query * block.dimensions;
  HWY_ALIGN Real distances[Queries][SampleBlock<Real>::max_count];
  Real least[Queries];
  if (block.dimensions == 1) {  // with constant bounds, the queries stay in registers
    add_squares<Real, Queries>(block, queries, 0, 1, distances, least);
  } else {
    add_squares<Real, Queries>(block, queries, 0, std::min(block.dimensions, dimension_group), distances,
                               least);
  }
  for (std::size_t first = dimension_group; first < block.dimensions; first += dimension_group) {
    add_squares<Real, Queries>(block, queries, first, std::min(block.dimensions, first + dimension_group),
                               distances, least);
  }
  for (std::size_t q = 0; q < Queries; ++q) {
    if (excluded != nullptr) leave_out(block, excluded[first_query + q], distances[q], least[q]);
    KernelSum& total = sums[first_query + q];
    if (const Real* stretches = block.stretches) {
      least[q] = transform(block, distances[q], [&](auto square, std::size_t i) HWY_ATTR {
        return hn::Mul(square, hn::LoadU(Tag<Real>(), stretches + i));
      });
    }
    if (block.kernel == Kernel::gaussian && block.late_penalties == nullptr) {
      add_terms<Real>(block, distances[q], least[q], total);
    } else if (detail::is_compact(block.kernel)) {
      add_compact_terms(block, distances[q], least[q], total);
    } else {
      add_exponential_terms(block, distances[q], total);
    }
  }
}

template <class Real>
void add_block(const SampleBlock<Real>& block, const Real* queries, const std::int64_t* excluded,
               std::size_t count, KernelSum* sums) {
  std::size_t q = 0;
  for (; q + 2 <= count; q += 2) add_queries<Real, 2>(block, queries, excluded, q, sums);
  if (q < count) add_queries<Real, 1>(block, queries, excluded, q, sums);
}

template <class Real>
bool scale(const Real* from, std::size_t count, Real factor, Real* to) {
  const Tag<Real> d;
  const std::size_t lanes = hn::Lanes(d);
  auto finite = hn::FirstN(d, lanes);
  std::size_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    detail::prefetch(from + i + count);  // the next block loads while this one is summed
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
  // Highway's Log needs normal numbers, so the rare smaller ratio is taken as a difference of logarithms.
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
