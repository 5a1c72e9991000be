#pragma once

// The walk of tree/tile_walk.hpp on a GPU, with a work-group for each tile. Its work-items all walk alike, so
// a warp does not diverge. They gather sources into shared memory together, and each sums a full list for
// several queries. Limited by instructions.

#include <cstdint>

#include "kde/gpu/operations.hpp"
#include "kde/tree/gpu/pauses.hpp"
#include "kde/tree/tile_walk.hpp"

namespace ogive::gpu {

/// What a query keeps while its tile's walk is paused.
struct PausedQuery {
  detail::TilePlace tile;
  double sum;
};

/// Takes the tiles whose terms are in Real. D is the dimensions, rounded up to an even number.
template <int D, class Real>
struct SumTiles {
  static constexpr std::uint32_t max_group_size = detail::WalkTiles::gpu_items;
  static constexpr int each = detail::WalkTiles::gpu_item_queries;
  static constexpr int step = 16 / sizeof(Real);
  /// The list of sources has a row for each dimension, one of weights and one of stretches.
  static constexpr int capacity = 2 * detail::TreeShape::max_leaf_size;
  static constexpr std::uint32_t shared_bytes = (D + 2) * capacity * sizeof(Real);

  detail::WalkTiles job;
  Pauses<PausedQuery> pauses;  ///< with a task for each query

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    // Wide tiles can take the longest, so a first round of the tasks starts those.
    for (std::int64_t task = group.index(); task < 2 * job.count; task += group.count()) {
      const std::int64_t tile = task % job.count;
      const detail::TileFrame<D> frame = job.frame_of<D>(tile);
      if (frame.in_float32 != std::is_same_v<Real, float> || frame.is_wide != (task < job.count)) continue;
      for (std::int64_t first = job.first_query(tile); first < job.end_query(tile);
           first += each * group.size())
        sum_tile(group, tile, frame, first + group.item());
    }
  }

  OGIVE_DEVICE bool has(int j) const { return j + 1 < D || j < job.tree.dimensions; }

  template <class Group>
  OGIVE_DEVICE void sum_tile(const Group& group, std::int64_t tile, const detail::TileFrame<D>& frame,
                             std::int64_t first) const {
    const std::int64_t end = job.end_query(tile);
    const std::int64_t leader = first - group.item();
    const bool has_ended = pauses.has_ended(leader);
    detail::TileWalker<D> walker(job, tile, frame);
    if (pauses.resumes && !has_ended) walker.go_to(pauses.places[leader].tile);
    group.barrier();  // before the leader's work-item overwrites those
    if (has_ended) return;
    Real queries[each][D];
    OGIVE_UNROLL
    for (int q = 0; q < each; ++q) {
      const double* point =
          job.queries.point(job.entries[detail::lesser(first + q * group.size(), end - 1)].index);
      OGIVE_UNROLL
      for (int j = 0; j < D; ++j) queries[q][j] = has(j) ? static_cast<Real>(point[j] - frame.centre(j)) : 0;
    }
    double sums[each] = {};
    OGIVE_UNROLL
    for (int q = 0; q < each; ++q) {
      if (const std::int64_t place = first + q * group.size(); pauses.resumes && place < end)
        sums[q] = pauses.places[place].sum;
    }
    for (auto left = static_cast<int>(pauses.allowance); !walker.is_done() && left > 0;) {
      int listed = 0;
      for (; !walker.is_done() && listed + detail::TreeShape::max_leaf_size <= capacity && left > 0; --left) {
        const detail::Sources sources = walker.template advance<Group>();
        append(group, frame, sources, listed);
        listed += sources.count;
      }
      left -= listed;
      // Sources of no weight fill the last step.
      Real* list = shared_array<Real>(group);
      for (int i = listed + group.item(); i < detail::round_up(listed, step); i += group.size()) {
        for (int j = 0; j < D + 2; ++j) list[j * capacity + i] = j == D + 1 ? 1 : 0;
      }
      group.barrier();
      detail::with_kernel(
          job.kernel, [&](auto kernel) { add<Group>(decltype(kernel)::value, list, listed, queries, sums); });
      group.barrier();
    }
    OGIVE_UNROLL
    for (int q = 0; q < each; ++q) {
      const std::int64_t place = first + q * group.size();
      if (place >= end) continue;
      if (walker.is_done()) job.finish<Group>(job.entries[place].index, walker.is_taken(), sums[q]);
      pauses.note<Group>(place, walker.is_done(), {walker.place(), sums[q]});
    }
  }

  template <class Group>
  OGIVE_DEVICE void append(const Group& group, const detail::TileFrame<D>& frame,
                           const detail::Sources& sources, int listed) const {
    const double* weights = sources.rows + job.tree.dimensions * sources.pitch;
    const double scale = job.tree.scale * job.tree.scale;
    OGIVE_NO_UNROLL
    for (int i = group.item(); i < sources.count; i += group.size()) {
      Real* to = shared_array<Real>(group) + listed + i;
      OGIVE_UNROLL
      for (int j = 0; j < D; ++j)
        to[j * capacity] =
            has(j) ? static_cast<Real>(sources.rows[j * sources.pitch + i] + frame.shift(sources, j)) : 0;
      to[D * capacity] = static_cast<Real>(weights[i]);
      to[(D + 1) * capacity] =
          static_cast<Real>(job.tree.stretched ? scale * weights[sources.pitch + i] : scale);
    }
  }

  template <class Group>
  static OGIVE_DEVICE void add(Kernel kernel, const Real* list, int listed, const Real (&queries)[each][D],
                               double (&sums)[each]) {
    Real parts[each] = {};
    OGIVE_NO_UNROLL
    for (int first = 0; first < listed; first += step) {
      Real squares[each * step] = {};
      OGIVE_UNROLL
      for (int j = 0; j < D; ++j) {
        const auto row = pack_at<step>(list + j * capacity + first);
        OGIVE_UNROLL
        for (int i = 0; i < each * step; ++i) {
          const Real difference = queries[i % each][j] - row.values[i / each];
          squares[i] = Group::fma(difference, difference, squares[i]);
        }
      }
      const auto weights = pack_at<step>(list + D * capacity + first);
      const auto stretches = pack_at<step>(list + (D + 1) * capacity + first);
      OGIVE_UNROLL
      for (int i = 0; i < each * step; ++i) {
        const Real term =
            detail::height(detail::ScalarOps<Group, Real>{}, kernel, squares[i] * stretches.values[i / each]);
        parts[i % each] = Group::fma(term, weights.values[i / each], parts[i % each]);
      }
    }
    OGIVE_UNROLL
    for (int q = 0; q < each; ++q) sums[q] += parts[q];
  }
};

template <int D>
void walk_tiles(Submission& submission, const detail::WalkTiles& job) {
  const std::int64_t queries = job.tiles.shape.count;
  const auto launch = [&]<class Real>(Real, Pauses<PausedQuery> pauses) {
    pauses.allowance = walk_allowance(submission, queries, job.tree.dimensions, sizeof(Real) == 8);
    Grid grid = grid_for(2 * job.count, 1, SumTiles<D, Real>::max_group_size);
    grid.shared_bytes = SumTiles<D, Real>::shared_bytes;
    submission.launch(grid, SumTiles<D, Real>{job, pauses});
  };
  in_short_launches<PausedQuery>(submission, queries, 0, [&](const Pauses<PausedQuery>& pauses) {
    if (job.float32_diagonal > 0) launch(0.0F, pauses);
    launch(0.0, pauses);
  });
}

}  // namespace ogive::gpu
