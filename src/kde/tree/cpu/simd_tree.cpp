// The walk of tree/walk.hpp, with a leaf's samples in the SIMD lanes. A first pass stores their exponents and
// lowers the shift to the least, and a second sums their terms. A compact kernel needs only one pass. Limited
// by the FMA units.

#include "kde/tree/cpu/simd_tree.hpp"

#include <numbers>

#include "kde/cpu/operations.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kde/tree/cpu/simd_tree.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

#include "kde/cpu/simd_profiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ogive::cpu::HWY_NAMESPACE {
namespace {

using detail::Profile;
using detail::RunningSum;
using detail::WalkTree;
using Tag = hn::CappedTag<double, detail::Tree::padding>;
using V = hn::Vec<Tag>;

/// Calls `visit(i, squared distances)` for each vector of a leaf. Excluded and padding lanes get infinity.
template <class Visit>
HWY_INLINE void for_each_square(const detail::Tree& tree, const double* query, std::int64_t dimensions,
                                std::int64_t begin, std::int64_t count, std::int64_t excluded, Visit visit) {
  const Tag d;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(d));
  const V last = hn::Set(d, static_cast<double>(count - 1));
  const V left_out = hn::Set(d, static_cast<double>(excluded - begin));
  V positions = hn::Iota(d, 0);
  for (std::int64_t i = 0; i < count; i += lanes) {
    V square = hn::IfThenElseZero(hn::Or(hn::Gt(positions, last), hn::Eq(positions, left_out)),
                                  hn::Set(d, detail::infinity<double>));
    for (std::int64_t j = 0; j < dimensions; ++j) {
      const V difference = hn::Sub(hn::LoadU(d, tree.row(j) + begin + i), hn::Set(d, query[j]));
      square = hn::MulAdd(difference, difference, square);
    }
    visit(i, square);
    positions = hn::Add(positions, hn::Set(d, static_cast<double>(lanes)));
  }
}

struct AddLeaf {
  void operator()(const WalkTree& job, const double* query, std::int64_t dimensions, std::int64_t begin,
                  std::int64_t end, std::int64_t excluded, RunningSum& sum) const {
    const Tag d;
    const Profile profile = job.profile;
    const std::int64_t count = end - begin;
    const double* weights = job.tree.row(dimensions) + begin;
    V total = hn::Zero(d);
    if (detail::is_compact(profile.kernel)) {
      for_each_square(job.tree, query, dimensions, begin, count, excluded,
                      [&](std::int64_t i, V square) HWY_ATTR {
                        const V height = compact_height(VectorOps<Tag>{}, profile.kernel,
                                                        hn::Mul(square, hn::Set(d, profile.stretch)));
                        total = hn::MulAdd(height, hn::LoadU(d, weights + i), total);
                      });
    } else {
      HWY_ALIGN double exponents[detail::TreeShape::max_leaf_size];
      V least = hn::Set(d, detail::infinity<double>);
      for_each_square(job.tree, query, dimensions, begin, count, excluded,
                      [&](std::int64_t i, V square) HWY_ATTR {
                        const V exponent = profile.kernel == Kernel::gaussian ? square : hn::Sqrt(square);
                        hn::Store(exponent, d, exponents + i);
                        least = hn::Min(least, exponent);
                      });
      sum.lower_shift<Math>(hn::GetLane(hn::MinOfLanes(d, least)), profile.rate);
      const V shift = hn::Set(d, sum.shift);
      const V rate = hn::Set(d, profile.rate * std::numbers::log2e);
      for (std::int64_t i = 0; i < count; i += hn::Lanes(d)) {
        const V term = VectorOps<Tag>{}.exp2(hn::Mul(hn::Sub(shift, hn::Load(d, exponents + i)), rate));
        total = hn::MulAdd(term, hn::LoadU(d, weights + i), total);
      }
    }
    sum.added += hn::GetLane(hn::SumOfLanes(d, total));
  }
};

/// A constant Dimensions keeps the query in registers. Zero means that the number is known only at run time.
template <int Dimensions>
HWY_FLATTEN void walk_all(const WalkTree& shared, std::int64_t begin, std::int64_t end) {
  WalkTree job = shared;
  if (Dimensions > 0) job.tree.dimensions = Dimensions;
  for (std::int64_t task = begin; task < end; ++task) {
    WalkTree::Place place = job.start<Math>(task);
    job.resume<Math>(task, place, INT64_MAX, job.tree.dimensions, AddLeaf{});
  }
}

}  // namespace

void walk_tree(const WalkTree& job, std::int64_t begin, std::int64_t end) {
  switch (job.tree.dimensions) {
    case 1: return walk_all<1>(job, begin, end);
    case 2: return walk_all<2>(job, begin, end);
    case 3: return walk_all<3>(job, begin, end);
    default: return walk_all<0>(job, begin, end);
  }
}

}  // namespace ogive::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ogive::cpu {

HWY_EXPORT(walk_tree);

void simd_walk(const detail::WalkTree& job, std::int64_t begin, std::int64_t end) {
  HWY_DYNAMIC_DISPATCH(walk_tree)(job, begin, end);
}

}  // namespace ogive::cpu
#endif
