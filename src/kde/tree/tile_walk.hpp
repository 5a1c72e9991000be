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

/// A place in a depth-first walk of a tree.
struct Cursor {
  std::int64_t node = 1;  ///< 0 at the end
  int level = 0;

  OGIVE_PORTABLE void open() {
    node *= 2;
    ++level;
  }
  /// Moves past the node and all below it.
  OGIVE_PORTABLE void pass() {
    const int up = bit_width(node ^ (node + 1)) - 1;
    node >>= up;
    level -= up;
    node += node != 0 ? 1 : 0;
  }
};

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
  std::int64_t allowance =
      INT64_MAX;  ///< a task stops after this many nodes and terms, with a lower bound all the same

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
    std::int64_t work = 0;
    const auto opens = [&](std::int64_t node, int level) {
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
             i < tree.shape.begin(node + 1, level); i += helpers, ++work)
          sum += tree.row(d)[i] * least_height<Math>(square_between(probe, i));
      } else if (task % helpers == 0) {
        sum += fitted.weight * least_height<Math>(squares.farthest * fitted.greatest_stretch);
      }
      return false;
    };
    for (Cursor at; at.node != 0 && work < allowance; ++work)
      opens(at.node, at.level) ? at.open() : at.pass();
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
  const double* origin;  ///< null, or what their coordinates are measured from
};

/// A tile's box, and the point from which its terms measure queries and sources alike.
template <int D>
struct TileFrame {
  QueryBox<D> box;
  bool is_local;    ///< whether that point is the box's low corner. Otherwise it is zero, and proxies are not
                    ///< used.
  bool is_wide;     ///< whether it is several kernels across along each axis
  bool in_float32;  ///< whether the box is so small that the terms may be

  OGIVE_DEVICE double centre(int j) const { return is_local ? box.low[j] : 0; }
  /// What to add to a source's coordinate.
  OGIVE_DEVICE double shift(const Sources& sources, int j) const {
    return (sources.origin != nullptr ? sources.origin[j] : 0) - centre(j);
  }
};

/// Adds to the sums of some tiles' queries. Each back end has its own kernel, which sums what a TileWalker
/// gives it.
struct WalkTiles {
  static constexpr int cpu_tile = 16;
  /// On a GPU, this many work-items share a tile, and each has up to so many queries.
  static constexpr int gpu_items = 32;
  static constexpr int gpu_item_queries = 4;
  /// The longest diagonal of a box, as an r, within which float64's rounding is far below the error bound.
  static constexpr double local_diagonal = 1024;
  static constexpr double wide_side = 4;

  Tree tree;
  Proxies proxies;
  Kernel kernel;
  double float32_diagonal;  ///< the longest with which a tile's terms may be in float32, or 0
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

  OGIVE_PORTABLE std::int64_t node_of(std::int64_t tile) const { return tiles.shape.leaves() + tile * step; }
  OGIVE_PORTABLE std::int64_t first_query(std::int64_t tile) const {
    return tiles.shape.begin(node_of(tile), tiles.shape.depth);
  }
  OGIVE_PORTABLE std::int64_t end_query(std::int64_t tile) const {
    return tiles.shape.begin(node_of(tile) + 1, tiles.shape.depth);
  }

  template <int D>
  OGIVE_DEVICE TileFrame<D> frame_of(std::int64_t tile) const {
    const std::int64_t node = node_of(tile);
    const auto box = QueryBox<D>::of(
        tree.dimensions, [&](int j) { return tiles.low(node)[j]; },
        [&](int j) { return tiles.high(node)[j]; });
    double square = 0;
    OGIVE_UNROLL
    for (int j = 0; j < D; ++j) square += (box.high[j] - box.low[j]) * (box.high[j] - box.low[j]);
    square *= tree.scale * tree.scale * tree.nodes[1].greatest_stretch;
    return {box, square <= local_diagonal * local_diagonal,
            square > wide_side * wide_side * static_cast<double>(tree.dimensions),
            square < float32_diagonal * float32_diagonal};
  }

  template <class Math>
  OGIVE_DEVICE void finish(std::int64_t index, bool taken, double sum) const {
    if (!taken) {
      left_out[index] = 1;
      return;
    }
    if (own.count > 0)
      sum -= own.weight(index) *
             height(ScalarOps<Math, double>{}, kernel, own.square(index, queries.point(index)));
    if (sum > 0) log_sums[index] = log_add<Math>(log_sums[index], Math::log(sum));
  }
};

/// Where a tile's walk has got to.
struct TilePlace {
  double budget;
  double divisor;
  Cursor at;
};

/// One tile's walk.
template <int D>
class TileWalker {
 public:
  OGIVE_DEVICE TileWalker(const WalkTiles& job, std::int64_t tile, const TileFrame<D>& frame)
      : job_(job),
        frame_(frame),
        budget_(job.tolerance * (job.bounds == nullptr ? job.peak : least_total(job, tile))),
        is_taken_(job.bounds == nullptr || budget_ > 0) {
    if (!is_taken_) at_.node = 0;
  }

  /// False if the tile is left out.
  OGIVE_DEVICE bool is_taken() const { return is_taken_; }
  OGIVE_DEVICE bool is_done() const { return at_.node == 0; }

  OGIVE_DEVICE TilePlace place() const { return {budget_, divisor_, at_}; }
  OGIVE_DEVICE void go_to(const TilePlace& place) {
    budget_ = place.budget;
    divisor_ = place.divisor;
    at_ = place.at;
  }

  /// Visits one node, and returns what the tile must sum for it, which may be nothing.
  template <class Math>
  OGIVE_DEVICE Sources advance() {
    const Tree& tree = job_.tree;
    const auto [node, level] = at_;
    Sources sources{tree.rows, tree.shape.count, 0, nullptr};
    const auto squares = frame_.box.template to<Math>(tree, node);
    const double weight = tree.nodes[node].weight;
    const double nearest = squares.nearest * (tree.stretched ? tree.nodes[node].least_stretch : 1);
    const float near =
        ScalarOps<Math, float>{}.sqrt(static_cast<float>(lesser(nearest, 1e30))) * (1 - rounding);
    if (is_compact(job_.kernel) ? !(nearest < 1) : spends(weight * top_at(near))) {
      // It adds nothing.
    } else if (job_.proxies.errors != nullptr && frame_.is_local &&
               spends(weight * error_of_node<Math>(node, near, squares.farthest))) {
      const std::int64_t d = tree.dimensions;
      sources = {job_.proxies.rows_of(node, d), 2 * d, static_cast<int>(2 * d), tree.low(node)};
    } else if (level < tree.shape.depth) {
      at_.open();
      return sources;
    } else {
      sources.rows += tree.shape.begin(node, level);
      sources.count = static_cast<int>(tree.shape.begin(node + 1, level) - tree.shape.begin(node, level));
    }
    at_.pass();
    return sources;
  }

 private:
  /// A node may use 1 / divisor of the remaining budget, so that never runs out. The divisor grows with each
  /// node that uses much of its share, so the budget also lasts for a long walk. These values suit tolerances
  /// of 1e-3 to 1e-4.
  static constexpr double first_divisor = 128;
  static constexpr double divisor_step = 0.25;
  static constexpr double little = 1.0 / 64;
  /// With a relative error, a tile is left out unless its sums are known to reach this. If each query then
  /// subtracts its own sample, they must reach the second.
  static constexpr double least_sum = 0.01;
  static constexpr double least_sum_with_own = 4;
  static constexpr float rounding = 0x1p-20F;  ///< of an r in float32

  /// A lower bound on the totals of a tile's queries, or 0 if it is too low.
  static OGIVE_DEVICE double least_total(const WalkTiles& job, std::int64_t tile) {
    const double total = job.bounds[tile * job.step];
    if (job.own.count > 0) return total >= least_sum_with_own ? total - 1 : 0;
    return total >= least_sum ? total : 0;
  }

  /// Takes an error from the budget, if that is allowed.
  OGIVE_DEVICE bool spends(double error) {
    if (!(error * divisor_ <= budget_)) return false;
    budget_ -= error;
    divisor_ += error * divisor_ > little * budget_ ? divisor_step : 0;
    return true;
  }

  /// At least f(r).
  OGIVE_DEVICE double top_at(float r) const {
    return exp_upper_bound(job_.kernel == Kernel::gaussian ? -r * r / 2 : -r);
  }

  template <class Math>
  OGIVE_DEVICE double error_of_node(std::int64_t node, float near, double farthest) const {
    const ProxyError error = job_.proxies.errors[node];
    if (error.overhang == infinity<float>) return infinity<double>;
    const bool compact = is_compact(job_.kernel);
    const float nearest = greater(near - error.overhang, 0.0F);
    const float far =
        compact
            ? (ScalarOps<Math, float>{}.sqrt(static_cast<float>(farthest)) + error.overhang) * (1 + rounding)
            : 0;
    return error_of_proxies(job_.kernel, static_cast<int>(job_.tree.dimensions), error, nearest, far) *
           (compact ? 1 : top_at(nearest));
  }

  const WalkTiles& job_;
  const TileFrame<D>& frame_;
  double budget_;
  bool is_taken_;
  double divisor_ = first_divisor;
  Cursor at_;
};

/// Counts the work for some tiles, and sums nothing.
struct TryTiles {
  static constexpr int float64_terms = 3;  ///< a float64 term counts as this many

  WalkTiles job;
  Work* trial;

  struct Place {
    Work work;
    TilePlace tile;
  };

  OGIVE_PORTABLE std::int64_t tasks() const { return job.count; }

  // As in WalkTree.
  template <class Math>
  OGIVE_DEVICE Place start(std::int64_t tile) const {
    return {{0, 0},
            TileWalker<max_tile_dimensions>(job, tile, job.frame_of<max_tile_dimensions>(tile)).place()};
  }

  template <class Math>
  OGIVE_DEVICE bool resume(std::int64_t tile, Place& at, std::int64_t allowance) const {
    const auto frame = job.frame_of<max_tile_dimensions>(tile);
    TileWalker<max_tile_dimensions> walker(job, tile, frame);
    for (walker.go_to(at.tile); !walker.is_done() && allowance-- > 0; ++at.work.nodes)
      at.work.terms += walker.advance<Math>().count * (frame.in_float32 ? 1 : float64_terms);
    at.tile = walker.place();
    trial[tile] = at.work;
    return walker.is_done();
  }

  /// The whole walk, for the CPU.
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t tile) const {
    Place place = start<Math>(tile);
    resume<Math>(tile, place, INT64_MAX);
  }
};

}  // namespace ogive::detail
