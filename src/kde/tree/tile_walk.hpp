#pragma once

// The walk of the tree by a tile of neighbouring queries, which has a fixed budget of error. A far node adds
// nothing, a node whose proxies are good enough adds those, and any other leaf adds its samples. Each
// decision holds for the tile's whole box, so its queries share the walk and fill the SIMD lanes or a warp.
// Once the samples are dense, the work for a query depends on the tolerance and no longer on their number.
// Limited by the terms.

#include <cstdint>

#include "kde/tree/proxies.hpp"
#include "kde/tree/walk.hpp"

namespace ogive::detail {

/// In more dimensions, a tile's box is too large for it to skip much.
inline constexpr int max_tile_dimensions = 8;

/// A box of queries, held in registers. D is at least the dimensions.
template <int D>
struct QueryBox {
  double low[D];
  double high[D];

  struct Squares {
    double nearest;
    double farthest;
  };

  /// `low_at(j)` and `high_at(j)` give the box.
  template <class Low, class High>
  static OGIVE_DEVICE QueryBox of(std::int64_t dimensions, Low low_at, High high_at) {
    QueryBox box{};
    OGIVE_UNROLL
    for (int j = 0; j < D; ++j) {
      if (j >= dimensions) break;
      box.low[j] = low_at(j);
      box.high[j] = high_at(j);
    }
    return box;
  }

  /// The least and greatest r^2 from here to a node, before any stretch.
  template <class Math>
  OGIVE_DEVICE Squares to(const Tree& tree, std::int64_t node) const {
    Squares squares{0, 0};
    OGIVE_UNROLL
    for (int j = 0; j < D; ++j) {
      if (j >= tree.dimensions) break;
      const double gap = greater(greater(tree.low(node)[j] - high[j], low[j] - tree.high(node)[j]), 0.0);
      const double span = greater(tree.high(node)[j] - low[j], high[j] - tree.low(node)[j]);
      squares = {Math::fma(gap, gap, squares.nearest), Math::fma(span, span, squares.farthest)};
    }
    return {squares.nearest * (tree.scale * tree.scale), squares.farthest * (tree.scale * tree.scale)};
  }
};

/// Goes through a tree depth first. `opens(node, level)` says whether to go on to a node's children.
template <class Opens>
OGIVE_DEVICE void for_each_node(Opens opens) {
  int level = 0;
  for (std::int64_t node = 1; node != 0;) {
    if (opens(node, level)) {
      node *= 2;
      ++level;
      continue;
    }
    const int up = bit_width(node ^ (node + 1)) - 1;
    node >>= up;
    level -= up;
    node += node != 0 ? 1 : 0;
  }
}

/// Finds lower bounds, which set the budgets of error: of the sums at some probes among the samples, which
/// bound the peak, or of all the sums in each tile.
struct BoundSums {
  Tree tree;
  Kernel kernel;
  Tree tiles;              ///< whose leaves they are
  const Entry* entries;    ///< the tiles' queries, or null for probes
  const double* log_sums;  ///< the least of a tile's sums so far is added to its bound
  std::int64_t count;
  int helpers;     ///< the tasks for each bound, which share a leaf's samples
  double* bounds;  ///< one for each task

  OGIVE_PORTABLE std::int64_t tasks() const { return count * helpers; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t task) const {
    const std::int64_t d = tree.dimensions;
    const std::int64_t index = task / helpers;
    const std::int64_t probe = (2 * index + 1) * tree.shape.count / (2 * count);
    const std::int64_t leaf = tiles.shape.leaves() + index;
    const auto box = QueryBox<max_tile_dimensions>::of(
        d, [&](int j) { return entries == nullptr ? tree.row(j)[probe] : tiles.low(leaf)[j]; },
        [&](int j) { return entries == nullptr ? tree.row(j)[probe] : tiles.high(leaf)[j]; });
    // Most of a sum comes from within this r, and f changes little over a fifth of it.
    const double reach = is_compact(kernel) ? 1 : 3.5;
    double sum = 0;
    for_each_node([&](std::int64_t node, int level) {
      const TreeNode& fitted = tree.nodes[node];
      const auto squares = box.template to<Math>(tree, node);
      if (!(squares.nearest * fitted.least_stretch < reach * reach)) return false;
      double diagonal = 0;
      for (std::int64_t j = 0; j < d; ++j)
        diagonal += (tree.high(node)[j] - tree.low(node)[j]) * (tree.high(node)[j] - tree.low(node)[j]);
      const bool is_small =
          25 * diagonal * tree.scale * tree.scale * fitted.greatest_stretch <= reach * reach;
      if (!is_small && level < tree.shape.depth) return true;
      if (!is_small && entries == nullptr) {
        for (std::int64_t i = tree.shape.begin(node, level) + task % helpers;
             i < tree.shape.begin(node + 1, level); i += helpers)
          sum += tree.row(d)[i] * least_height<Math>(square_between(probe, i));
      } else if (task % helpers == 0) {
        sum += fitted.weight * least_height<Math>(squares.farthest * fitted.greatest_stretch);
      }
      return false;
    });
    bounds[task] = sum + (entries != nullptr ? Math::exp(least_log_sum(leaf)) : 0);
  }

  OGIVE_DEVICE double least_log_sum(std::int64_t leaf) const {
    double least = infinity<double>;
    for (std::int64_t i = tiles.shape.begin(leaf, tiles.shape.depth);
         i < tiles.shape.begin(leaf + 1, tiles.shape.depth); ++i)
      least = lesser(least, log_sums[entries[i].index]);
    return least;
  }

  OGIVE_DEVICE double square_between(std::int64_t probe, std::int64_t i) const {
    double square = 0;
    for (std::int64_t j = 0; j < tree.dimensions; ++j)
      square += (tree.row(j)[i] - tree.row(j)[probe]) * (tree.row(j)[i] - tree.row(j)[probe]);
    return square * tree.scale * tree.scale * (tree.stretched ? tree.row(tree.dimensions + 1)[i] : 1);
  }

  template <class Math>
  OGIVE_DEVICE double least_height(double square) const {
    if (is_compact(kernel)) return compact_height(ScalarOps<Math, double>{}, kernel, square);
    return exp_upper_bound(kernel == Kernel::gaussian ? -square / 2 : -Math::sqrt(square)) / 1.07;
  }
};

/// Samples or proxies, laid out as Tree::rows.
struct Sources {
  const double* rows;
  std::int64_t pitch;
  int count;
  bool weighted;         ///< if not, their weights are all 1
  const double* origin;  ///< null, or what their coordinates are measured from
};

/// Adds to the sums of the tiles' queries. Each back end has its own kernel for the terms. A trial only
/// counts the work for some tiles.
struct WalkTiles {
  static constexpr int cpu_tile = 16;
  static constexpr int gpu_tile = 32;
  /// The k-th approximated node may use 1 / (k + this) of the remaining budget, so the budget never runs out.
  static constexpr double first_divisor = 32;
  /// With a relative error, a tile is left out unless its sums are known to reach this. If each query then
  /// subtracts its own sample, they must reach the second.
  static constexpr double least_sum = 0.01;
  static constexpr double least_sum_with_own = 4;
  static constexpr float rounding = 0x1p-20F;  ///< of an r in float32

  Tree tree;
  Proxies proxies;
  Kernel kernel;
  bool in_float32;  ///< whether the square roots and exponentials are
  double tolerance;
  double peak;           ///< a lower bound on the peak, if the error is a share of that
  const double* bounds;  ///< or else one on each tile's sums
  WhitenedPoints queries;
  const Entry* entries;
  Tree tiles;  ///< whose leaves they are
  std::int64_t count;
  std::int64_t step;   ///< tile t is leaf t * step
  WhitenedPoints own;  ///< for leave-one-out, the samples. Otherwise no points.
  double* log_sums;
  std::uint8_t* left_out;  ///< with `bounds`, marks the queries of tiles that were left out
  Work* trial;
  const volatile std::uint32_t* stop = nullptr;  ///< as in WalkTree

  OGIVE_PORTABLE std::int64_t first_query(std::int64_t tile) const {
    return tiles.shape.begin(tiles.shape.leaves() + tile * step, tiles.shape.depth);
  }
  OGIVE_PORTABLE std::int64_t end_query(std::int64_t tile) const {
    return tiles.shape.begin(tiles.shape.leaves() + tile * step + 1, tiles.shape.depth);
  }

  /// Calls `visit` with the kernel as a constant, and the type in which to evaluate it.
  template <class Visit>
  OGIVE_DEVICE void with_profile(Visit visit) const {
    with_kernel(kernel, [&](auto known) {
      if constexpr (gains_from_float32(decltype(known)::value)) {
        if (in_float32) return visit(known, 0.0F);
      }
      visit(known, 0.0);
    });
  }
  OGIVE_PORTABLE static constexpr bool gains_from_float32(Kernel which) {
    return !is_compact(which) || which == Kernel::triangular;
  }

  /// Calls `add(sources)` for all that a tile must sum. Returns false if the tile is left out.
  template <class Math, int D, class Add>
  OGIVE_DEVICE bool walk(std::int64_t tile, Add add) const {
    const std::int64_t d = tree.dimensions;
    double budget = tolerance * (bounds == nullptr ? peak : least_total(tile));
    Work work{0, 0};
    const std::int64_t leaf = tiles.shape.leaves() + tile * step;
    const auto box = QueryBox<D>::of(
        d, [&](int j) { return tiles.low(leaf)[j]; }, [&](int j) { return tiles.high(leaf)[j]; });
    const bool taken = bounds == nullptr || budget > 0;
    double divisor = first_divisor;
    const auto spends = [&](double error) {
      if (!(error * divisor <= budget)) return false;
      budget -= error;
      divisor += error * divisor * 64 > budget ? 1 : 0;  // one that is far below its share is not counted
      return true;
    };
    bool stopped = !taken;
    for_each_node([&](std::int64_t node, int level) {
      if (work.nodes++ % nodes_per_poll == 0 && stop != nullptr && *stop != 0) stopped = true;
      const auto squares = box.template to<Math>(tree, node);
      const double nearest = squares.nearest * (tree.stretched ? tree.nodes[node].least_stretch : 1);
      if (stopped || !(nearest < (is_compact(kernel) ? 1 : infinity<double>))) return false;
      const double weight = tree.nodes[node].weight;
      const float near = Math::sqrt(static_cast<float>(lesser(nearest, 1e30))) * (1 - rounding);
      if (!is_compact(kernel) && spends(weight * top_at(near))) return false;

      Sources sources{tree.rows + tree.shape.begin(node, level), tree.shape.count, 0, tree.weighted, nullptr};
      if (proxies.errors != nullptr && spends(weight * error_of_node<Math>(node, near, squares.farthest))) {
        sources = {proxies.rows_of(node, d), 2 * d, static_cast<int>(2 * d), true, tree.low(node)};
      } else if (level < tree.shape.depth) {
        return true;
      } else {
        sources.count = static_cast<int>(tree.shape.begin(node + 1, level) - tree.shape.begin(node, level));
      }
      work.terms += sources.count;
      if (trial == nullptr) add(sources);
      return false;
    });
    if (trial != nullptr) trial[tile] = work;
    return taken;
  }

  template <class Math>
  OGIVE_DEVICE void finish(std::int64_t index, bool taken, double sum) const {
    if (trial != nullptr) return;
    if (!taken) {
      left_out[index] = 1;
      return;
    }
    if (own.count > 0)
      sum -= own.weight(index) *
             height(ScalarOps<Math, double>{}, kernel, own.square(index, queries.point(index)));
    if (sum > 0) log_sums[index] = log_add<Math>(log_sums[index], Math::log(sum));
  }

 private:
  /// A lower bound on the totals of a tile's queries, or 0 if it is too low.
  OGIVE_DEVICE double least_total(std::int64_t tile) const {
    const double total = bounds[tile * step];
    if (own.count > 0) return total >= least_sum_with_own ? total - 1 : 0;
    return total >= least_sum ? total : 0;
  }

  /// At least f(r).
  OGIVE_DEVICE double top_at(float r) const {
    return exp_upper_bound(kernel == Kernel::gaussian ? -r * r / 2 : -r);
  }

  template <class Math>
  OGIVE_DEVICE double error_of_node(std::int64_t node, float near, double farthest) const {
    const ProxyError error = proxies.errors[node];
    if (error.overhang == infinity<float>) return infinity<double>;
    const float nearest = greater(near - error.overhang, 0.0F);
    const float far =
        is_compact(kernel) ? (Math::sqrt(static_cast<float>(farthest)) + error.overhang) * (1 + rounding) : 0;
    return error_of_proxies(kernel, static_cast<int>(tree.dimensions), error, nearest, far) *
           (is_compact(kernel) ? 1 : top_at(nearest));
  }
};

}  // namespace ogive::detail
