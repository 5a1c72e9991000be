// Each SIMD lane holds a query, so only the queries are transposed, and only once for all the samples. A
// vector of pairs in which one is too close for the product form is computed again from differences. Limited
// by the FMA units.

#include "kde/direct/cpu/product_form.hpp"

#include <algorithm>
#include <numbers>

#include "core/data_error.hpp"
#include "core/layout.hpp"
#include "kde/triangular.hpp"
#include "runtime/cpu/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kde/direct/cpu/product_form.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

#include "kde/cpu/simd_product-inl.hpp"
#include "kde/cpu/simd_profiles-inl.hpp"

#ifndef OGIVE_PRODUCT_FORM_TYPES
#define OGIVE_PRODUCT_FORM_TYPES
namespace ogive::cpu {

/// The queries in a panel: two of the widest vectors.
template <class Real>
constexpr std::int64_t panel = 128 / sizeof(Real);
/// A lane adds this many terms before they move to a wider sum, and a block has up to four times as many
/// samples.
constexpr std::int64_t run_samples = 48;
constexpr std::int64_t max_block = 4 * run_samples;

template <class Real>
struct ProductBlock {
  std::int64_t dimensions;
  std::int64_t first;  ///< the index of the block's first sample
  std::int64_t count;
  const std::byte* given;  ///< the samples, neither prescaled nor centred
  std::int64_t given_stride;
  const Real* penalties;  ///< may be null
  const Real* centre;
  Real prescale;
  Real rate;
  Real least_share;  ///< see least_product_share
  Real* rows;        ///< for the samples, centred and times -2
  std::int64_t pitch;
  /// Each has a row of prescaled coordinates for each dimension, as many rows of centred ones, and a row of
  /// norms.
  const Real* panels;
  std::int64_t queries;
  const std::int64_t* excluded;
  KernelSum* sums;

  const Real* sample(std::int64_t i) const { return reinterpret_cast<const Real*>(given + i * given_stride); }
};

}  // namespace ogive::cpu
#endif

HWY_BEFORE_NAMESPACE();
namespace ogive::cpu::HWY_NAMESPACE {
namespace {

using detail::product_group;
using detail::product_rows;

template <class Real>
using PanelTag = hn::CappedTag<Real, panel<Real> / 2>;

/// Fills the block's rows, and the samples' squared norms.
template <class Real>
HWY_INLINE void centre_samples(const ProductBlock<Real>& block, Real* norms) {
  const PanelTag<Real> d;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(d));
  for (std::int64_t i = 0; i < block.count; ++i) {
    const Real* from = block.sample(i);
    Real* row = block.rows + i * block.pitch;
    double norm = 0;
    std::int64_t j = 0;
    while (j + lanes <= block.dimensions) {
      auto squares = hn::Zero(d);
      for (int step = 0; step < product_group / 4 && j + lanes <= block.dimensions; ++step, j += lanes) {
        const auto x = hn::Sub(hn::Mul(hn::LoadU(d, from + j), hn::Set(d, block.prescale)),
                               hn::LoadU(d, block.centre + j));
        squares = hn::MulAdd(x, x, squares);
        hn::StoreU(hn::Mul(x, hn::Set(d, -2)), d, row + j);
      }
      norm += hn::GetLane(hn::SumOfLanes(d, squares));
    }
    for (; j < block.dimensions; ++j) {
      const Real x = from[j] * block.prescale - block.centre[j];
      norm += x * x;
      row[j] = -2 * x;
    }
    norms[i] = static_cast<Real>(norm);
    for (j = 0; !detail::is_finite(norms[i]) && j < block.dimensions; ++j) {
      if (!detail::is_finite(from[j] * block.prescale)) detail::throw_data_errors(detail::sample_not_finite);
    }
  }
  std::fill(block.rows + block.count * block.pitch,
            block.rows + detail::round_up(block.count, product_rows) * block.pitch, Real{0});
}

/// The squared distances from one sample to a vector of queries. NaN becomes infinity.
template <class Real>
HWY_NOINLINE void from_differences(const ProductBlock<Real>& block, const Real* sample, const Real* queries,
                                   Real* to) {
  const PanelTag<Real> d;
  auto total = hn::Zero(d);
  for (std::int64_t first = 0; first < block.dimensions; first += 2 * product_group) {
    const std::int64_t end = std::min(block.dimensions, first + 2 * product_group);
    hn::Vec<PanelTag<Real>> sums[4] = {hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
    const auto add = [&](std::int64_t j, auto& sum) HWY_ATTR {
      const auto difference = hn::NegMulAdd(hn::Set(d, sample[j]), hn::Set(d, block.prescale),
                                            hn::Load(d, queries + j * panel<Real>));
      sum = hn::MulAdd(difference, difference, sum);
    };
    std::int64_t j = first;
    for (; j + 4 <= end; j += 4) {
      for (int k = 0; k < 4; ++k) add(j + k, sums[k]);
    }
    for (; j < end; ++j) add(j, sums[0]);
    total = hn::Add(total, hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3])));
  }
  hn::Store(hn::IfThenElse(hn::Eq(total, total), total, hn::Set(d, detail::infinity<Real>)), d, to);
}

/// Adds a block's terms for one vector of queries, which starts at `query`. `values` has their products.
template <class Real>
HWY_INLINE void add_products(const ProductBlock<Real>& block, const Real* norms, const Real* coordinates,
                             std::int64_t query, Real* values) {
  const PanelTag<Real> d;
  constexpr std::int64_t pitch = panel<Real>;
  const std::int64_t count = block.count;
  const std::int64_t present = std::min<std::int64_t>(hn::Lanes(d), block.queries - query);
  const auto own_norms = hn::Load(d, coordinates + 2 * block.dimensions * pitch);
  const auto share = hn::Set(d, block.least_share);
  const auto slack = hn::Set(d, -std::numbers::log2e_v<Real> / block.rate);
  const auto real_lanes = hn::FirstN(d, present);
  auto least = hn::Set(d, detail::infinity<Real>);
  for (std::int64_t i = 0; i < count; ++i) {
    Real* at = values + i * pitch;
    const auto both = hn::Add(own_norms, hn::Set(d, norms[i]));
    const auto penalty = hn::Set(d, block.penalties != nullptr ? block.penalties[i] : 0);
    auto exponent = hn::Add(hn::Add(both, hn::Load(d, at)), penalty);
    if (HWY_UNLIKELY(
            !hn::AllFalse(d, hn::AndNot(hn::Gt(exponent, hn::MulAdd(share, both, slack)), real_lanes)))) {
      from_differences(block, block.sample(i), coordinates, at);
      exponent = hn::Add(hn::Load(d, at), penalty);
    }
    hn::Store(exponent, d, at);
    least = hn::Min(least, exponent);
  }
  for (std::int64_t lane = 0; block.excluded != nullptr && lane < present; ++lane) {
    const std::int64_t own = block.excluded[query + lane] - block.first;
    if (own < 0 || own >= count) continue;
    values[own * pitch + lane] = detail::infinity<Real>;
    least = hn::Set(d, detail::infinity<Real>);
    for (std::int64_t i = 0; i < count; ++i) least = hn::Min(least, hn::Load(d, values + i * pitch));
  }

  HWY_ALIGN Real each[pitch];
  hn::Store(least, d, each);
  KernelSum* sums = block.sums + query;
  for (std::int64_t lane = 0; lane < present; ++lane) {
    sums[lane].lower_to(each[lane], block.rate);
    each[lane] = static_cast<Real>(std::min<double>(sums[lane].min_exponent, detail::largest<Real>));
  }
  const auto origin = hn::Load(d, each);
  const auto rate = hn::Set(d, block.rate);
  const auto cutoff = hn::Set(d, -detail::exponent_bias<Real> / block.rate);
  auto total = hn::Zero(d);
  for (std::int64_t first = 0; first < count; first += run_samples) {
    auto sum = hn::Zero(d);
    for (std::int64_t i = first; i < std::min(count, first + run_samples); ++i)
      sum = add_exp2(d, hn::Max(hn::Sub(origin, hn::Load(d, values + i * pitch)), cutoff), rate, sum);
    total = hn::Add(total, sum);
  }
  hn::Store(total, d, each);
  for (std::int64_t lane = 0; lane < present; ++lane) sums[lane].sum += each[lane];
}

template <class Real>
void add_product_block(const ProductBlock<Real>& shared) {
  const ProductBlock<Real> block = shared;
  const PanelTag<Real> d;
  constexpr std::int64_t pitch = panel<Real>;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(d));
  Real norms[max_block];
  centre_samples(block, norms);
  for (std::int64_t query = 0; query < block.queries; query += 2 * lanes) {
    const Real* coordinates =
        block.panels + query / pitch * (2 * block.dimensions + 1) * pitch + query % pitch;
    const Real* centred = coordinates + block.dimensions * pitch;
    HWY_ALIGN Real values[max_block * pitch];
    for (std::int64_t j = 0; j < block.dimensions; j += product_group) {
      const std::int64_t depth = std::min<std::int64_t>(product_group, block.dimensions - j);
      for (std::int64_t i = 0; i < block.count; i += product_rows)
        multiply_tile<pitch>(d, block.rows + i * block.pitch + j, block.pitch, centred + j * pitch, depth,
                             j > 0, values + i * pitch);
    }
    for (std::int64_t lane = 0; lane < 2 * lanes && query + lane < block.queries; lane += lanes)
      add_products(block, norms, coordinates + lane, query + lane, values + lane);
  }
}

}  // namespace

void add_floats(const ProductBlock<float>& block) {
  add_product_block(block);
}

void add_doubles(const ProductBlock<double>& block) {
  add_product_block(block);
}

}  // namespace ogive::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ogive::cpu {

HWY_EXPORT(add_floats);
HWY_EXPORT(add_doubles);

namespace {

/// A block of samples is about this large, to stay in the L2 cache beside the queries.
constexpr std::int64_t block_bytes = 65536;
/// The centre is the mean of this many samples. It affects only the speed.
constexpr std::int64_t centre_samples = 64;

}  // namespace

template <class Real>
ProductForm<Real>::ProductForm(const detail::KdeJob& job, const detail::TermConstants<Real>& constants,
                               const Real* penalties)
    : samples_(detail::points_of(job.samples)),
      queries_(detail::points_of(job.queries)),
      d_(samples_.dimensions),
      // An odd number of cache lines puts the rows in different cache sets.
      pitch_((detail::ceil_div<std::int64_t>(d_ * sizeof(Real), cache_line_bytes) | 1) * cache_line_bytes /
             sizeof(Real)),
      block_(std::clamp<std::int64_t>(block_bytes / (d_ * sizeof(Real)) / run_samples, 1,
                                      max_block / run_samples) *
             run_samples),
      in_place_(samples_.holds<Real>() && !job.centre && samples_.column_stride == sizeof(Real)),
      prescale_(static_cast<Real>(constants.prescale)),
      rate_(static_cast<Real>(constants.rate)),
      penalties_(penalties),
      origin_(d_),
      centre_(d_) {
  for (std::int64_t j = 0; job.centre && j < d_; ++j) origin_[j] = samples_.read<Real>(0, j);
  const std::int64_t count = std::min(samples_.count, centre_samples);
  for (std::int64_t i = 0; i < count; ++i) {
    for (std::int64_t j = 0; j < d_; ++j)
      centre_[j] += read(samples_, i * (samples_.count / count), j) * prescale_ / static_cast<Real>(count);
  }
}

template <class Real>
std::int64_t ProductForm<Real>::scratch_size(std::int64_t queries) const {
  return 2 * block_ * pitch_ + detail::round_up(queries, panel<Real>) * (2 * d_ + 1);
}

template <class Real>
void ProductForm<Real>::load_queries(std::int64_t first, std::int64_t count, Real* scratch) const {
  constexpr std::int64_t width = panel<Real>;
  for (std::int64_t q = 0; q < detail::round_up(count, width); ++q) {
    Real* lane = scratch + 2 * block_ * pitch_ + q / width * (2 * d_ + 1) * width + q % width;
    double norm = 0;
    for (std::int64_t j = 0; j < d_; ++j) {
      lane[j * width] = q < count ? read(queries_, first + q, j) * prescale_ : centre_[j];
      const double centred = lane[(d_ + j) * width] = lane[j * width] - centre_[j];
      norm += centred * centred;
    }
    lane[2 * d_ * width] = static_cast<Real>(norm);
  }
}

template <class Real>
void ProductForm<Real>::add_block(std::int64_t first, std::int64_t count, const std::int64_t* excluded,
                                  std::int64_t queries, Real* scratch, KernelSum* sums) const {
  Real* copies = scratch + block_ * pitch_;
  for (std::int64_t i = 0; !in_place_ && i < count; ++i) {
    for (std::int64_t j = 0; j < d_; ++j) copies[i * pitch_ + j] = read(samples_, first + i, j);
  }
  const ProductBlock<Real> block{
      .dimensions = d_,
      .first = first,
      .count = count,
      .given = in_place_ ? samples_.at(first, 0) : reinterpret_cast<const std::byte*>(copies),
      .given_stride = in_place_ ? samples_.row_stride : pitch_ * std::int64_t{sizeof(Real)},
      .penalties = penalties_ != nullptr ? penalties_ + first : nullptr,
      .centre = centre_.data(),
      .prescale = prescale_,
      .rate = rate_,
      .least_share = detail::least_product_share<Real>(
          d_, static_cast<int>(std::min<std::int64_t>(d_, detail::product_group))),
      .rows = scratch,
      .pitch = pitch_,
      .panels = scratch + 2 * block_ * pitch_,
      .queries = queries,
      .excluded = excluded,
      .sums = sums};
  if constexpr (std::is_same_v<Real, float>) {
    HWY_DYNAMIC_DISPATCH(add_floats)(block);
  } else {
    HWY_DYNAMIC_DISPATCH(add_doubles)(block);
  }
}

template class ProductForm<float>;
template class ProductForm<double>;

}  // namespace ogive::cpu
#endif
