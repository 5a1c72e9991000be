// The walk of tree/tile_walk.hpp, with a tile's queries in the SIMD lanes. Limited by the FMA units and by
// square roots.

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
constexpr std::size_t leaf = detail::TreeShape::max_leaf_size;

/// D is the number of dimensions, or max_tile_dimensions if that is known only at run time.
template <int D, class Real>
struct TileSums {
  std::int64_t dimensions() const { return D < detail::max_tile_dimensions ? D : job.tree.dimensions; }

  template <Kernel Which>
  HWY_NOINLINE void add(const Sources& sources) {
    using Tag = hn::CappedTag<Real, tile>;
    const Tag d;
    constexpr std::size_t lanes = hn::MaxLanes(d);
    const int count = sources.count;
    Real rows[D + 2][leaf];
    const auto round_row = [&](std::int64_t j, double shift, double factor) {
      const double* from = sources.rows + j * sources.pitch;
      for (int i = 0; i < count; ++i) rows[j][i] = static_cast<Real>((from[i] + shift) * factor);
    };
    for (int j = 0; j < dimensions(); ++j) round_row(j, frame.shift(sources, j), 1);
    round_row(dimensions(), 0, 1);
    const double scale = job.tree.scale * job.tree.scale;
    const bool stretched = job.tree.stretched;
    if (stretched) round_row(dimensions() + 1, 0, scale);

    hn::Vec<Tag> parts[tile / lanes];
    for (auto& part : parts) part = hn::Zero(d);
    for (int i = 0; i < count; ++i) {
      hn::Vec<Tag> squares[tile / lanes];
      for (auto& square : squares) square = hn::Zero(d);
      for (std::int64_t j = 0; j < dimensions(); ++j) {
        for (std::size_t k = 0; k < tile / lanes; ++k) {
          const auto difference = hn::Sub(hn::Set(d, rows[j][i]), hn::Load(d, queries[j] + k * lanes));
          squares[k] = hn::MulAdd(difference, difference, squares[k]);
        }
      }
      const auto stretch = hn::Set(d, stretched ? rows[dimensions() + 1][i] : static_cast<Real>(scale));
      for (std::size_t k = 0; k < tile / lanes; ++k) {
        const auto term = height(VectorOps<Tag>{}, Which, hn::Mul(squares[k], stretch));
        parts[k] = hn::MulAdd(term, hn::Set(d, rows[dimensions()][i]), parts[k]);
      }
    }
    HWY_ALIGN Real each[tile];
    for (std::size_t k = 0; k < tile / lanes; ++k) hn::Store(parts[k], d, each + k * lanes);
    for (std::size_t q = 0; q < tile; ++q) sums[q] += each[q];
  }

  HWY_ALIGN Real queries[D][tile];
  double sums[tile];
  const WalkTiles& job;
  const detail::TileFrame<D>& frame;
};

template <int D, class Real>
HWY_FLATTEN void sum_tile(const WalkTiles& shared, std::int64_t number, const detail::TileFrame<D>& frame) {
  TileSums<D, Real> state{{}, {}, shared, frame};
  WalkTiles job = shared;
  job.tree.dimensions = state.dimensions();
  const detail::Entry* entries = job.entries + job.first_query(number);
  const auto count = static_cast<std::size_t>(job.end_query(number) - job.first_query(number));
  for (std::size_t q = 0; q < count; ++q) {
    for (int j = 0; j < state.dimensions(); ++j)
      state.queries[j][q] = static_cast<Real>(job.queries.point(entries[q].index)[j] - frame.centre(j));
  }
  detail::TileWalker<D> walker(job, number, frame);
  while (!walker.is_done()) {
    if (const Sources sources = walker.template advance<Math>(); sources.count > 0)
      detail::with_kernel(job.kernel,
                          [&](auto kernel) { state.template add<decltype(kernel)::value>(sources); });
  }
  for (std::size_t q = 0; q < count; ++q)
    job.finish<Math>(entries[q].index, walker.is_taken(), state.sums[q]);
}

template <int D>
void walk_all(const WalkTiles& job, std::int64_t begin, std::int64_t end) {
  for (std::int64_t number = begin; number < end; ++number) {
    const detail::TileFrame<D> frame = job.frame_of<D>(number);
    frame.in_float32 ? sum_tile<D, float>(job, number, frame) : sum_tile<D, double>(job, number, frame);
  }
}

}  // namespace

void walk_tiles(const WalkTiles& job, std::int64_t begin, std::int64_t end) {
  switch (job.tree.dimensions) {
    case 1: return walk_all<1>(job, begin, end);
    case 2: return walk_all<2>(job, begin, end);
    default: return walk_all<detail::max_tile_dimensions>(job, begin, end);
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
