// The walk of tree/tile_walk.hpp, with a tile's queries in the SIMD lanes. A first loop over some sources
// stores their r^2, and a second sums their terms, in float32 with twice the lanes if that is allowed.
// Limited by the FMA units and by square roots.

#include <algorithm>

#include "kde/cpu/operations.hpp"
#include "kde/tree/cpu/simd_tree.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kde/tree/cpu/simd_tiles.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

#include "kde/cpu/simd_profiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ogive::cpu::HWY_NAMESPACE {
namespace {

using detail::Sources;
using detail::WalkTiles;

constexpr std::size_t tile = WalkTiles::cpu_tile;
using Wide = hn::CappedTag<double, tile>;

struct TileSums {
  HWY_ALIGN double queries[detail::max_tile_dimensions][tile];
  HWY_ALIGN double sums[tile];
};

/// D is the number of dimensions, or 0 if that is known only at run time.
template <int D, class Real>
HWY_NOINLINE void find_squares(const detail::Tree& tree, const TileSums& state, const Sources& given,
                               Real* HWY_RESTRICT to) {
  const Wide d;
  const Sources sources = given;
  constexpr std::size_t lanes = hn::MaxLanes(d);
  constexpr std::size_t vectors = tile / lanes;
  const std::int64_t dimensions = D > 0 ? D : tree.dimensions;
  hn::Vec<Wide> queries[D > 0 ? D : detail::max_tile_dimensions][vectors];
  for (std::int64_t j = 0; j < dimensions; ++j) {
    const auto origin = hn::Set(d, sources.origin != nullptr ? sources.origin[j] : 0);
    for (std::size_t k = 0; k < vectors; ++k)
      queries[j][k] = hn::Sub(hn::Load(d, state.queries[j] + k * lanes), origin);
  }
  const double scale = tree.scale * tree.scale;
  const double* stretches = tree.stretched ? sources.rows + (dimensions + 1) * sources.pitch : nullptr;
  for (int i = 0; i < sources.count; ++i) {
    hn::Vec<Wide> squares[vectors];
    for (auto& square : squares) square = hn::Zero(d);
    for (std::int64_t j = 0; j < dimensions; ++j) {
      const auto x = hn::Set(d, sources.rows[j * sources.pitch + i]);
      for (std::size_t k = 0; k < vectors; ++k) {
        const auto difference = hn::Sub(queries[j][k], x);
        squares[k] = hn::MulAdd(difference, difference, squares[k]);
      }
    }
    const auto stretch = hn::Set(d, stretches != nullptr ? scale * stretches[i] : scale);
    for (std::size_t k = 0; k < vectors; ++k) {
      const auto square = hn::Mul(squares[k], stretch);
      const hn::Rebind<Real, Wide> narrow;
      if constexpr (std::is_same_v<Real, float>) {
        hn::Store(hn::DemoteTo(narrow, square), narrow, to + i * tile + k * lanes);
      } else {
        hn::Store(square, narrow, to + i * tile + k * lanes);
      }
    }
  }
}

template <Kernel Which, class Real>
HWY_NOINLINE void add_heights(const Real* squares, const double* weights, int count, TileSums& state) {
  using Tag = hn::CappedTag<Real, tile>;
  const Tag d;
  constexpr std::size_t lanes = hn::MaxLanes(d);
  hn::Vec<Tag> sums[tile / lanes];
  for (auto& sum : sums) sum = hn::Zero(d);
  for (int i = 0; i < count; ++i) {
    const auto weight = hn::Set(d, static_cast<Real>(weights[i]));
    for (std::size_t k = 0; k < tile / lanes; ++k)
      sums[k] = hn::MulAdd(height(VectorOps<Tag>{}, Which, hn::Load(d, squares + i * tile + k * lanes)),
                           weight, sums[k]);
  }
  HWY_ALIGN Real each[tile];
  for (std::size_t k = 0; k < tile / lanes; ++k) hn::Store(sums[k], d, each + k * lanes);
  for (std::size_t q = 0; q < tile; ++q) state.sums[q] += each[q];
}

template <int D>
HWY_FLATTEN void walk_all(const WalkTiles& shared, std::int64_t begin, std::int64_t end) {
  WalkTiles job = shared;
  if (D > 0) job.tree.dimensions = D;
  const std::int64_t dimensions = job.tree.dimensions;
  for (std::int64_t number = begin; number < end; ++number) {
    const detail::Entry* entries = job.entries + job.first_query(number);
    const auto count = static_cast<std::size_t>(job.end_query(number) - job.first_query(number));
    TileSums state{};
    for (std::size_t q = 0; q < tile; ++q) {
      for (std::int64_t j = 0; j < dimensions; ++j)
        state.queries[j][q] = job.queries.point(entries[std::min(q, count - 1)].index)[j];
    }
    const bool taken =
        job.walk<Math, (D > 0 ? D : detail::max_tile_dimensions)>(number, [&](const Sources& sources) {
          job.with_profile([&]<class Real>(auto kernel, Real) {
            HWY_ALIGN Real squares[detail::TreeShape::max_leaf_size * tile];
            find_squares<D>(shared.tree, state, sources, squares);
            add_heights<decltype(kernel)::value>(squares, sources.rows + dimensions * sources.pitch,
                                                 sources.count, state);
          });
        });
    for (std::size_t q = 0; q < count; ++q) job.finish<Math>(entries[q].index, taken, state.sums[q]);
  }
}

}  // namespace

void walk_tiles(const WalkTiles& job, std::int64_t begin, std::int64_t end) {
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

HWY_EXPORT(walk_tiles);

void simd_walk(const detail::WalkTiles& job, std::int64_t begin, std::int64_t end) {
  HWY_DYNAMIC_DISPATCH(walk_tiles)(job, begin, end);
}

}  // namespace ogive::cpu
#endif
