// The tree method: build a k-d tree (build.hpp), try it on a few queries, and walk it (walk.hpp) for them all
// if that beats the direct sum.

#include "kde/tree/tree_sum.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "kde/direct/direct.hpp"
#include "kde/tree/stages.hpp"

namespace ogive::detail {
namespace {

/// The points of `source` that are wanted and have a non-zero weight.
class Subset {
 public:
  Subset(const Workspace& workspace, const WhitenedPoints& whole, const std::uint8_t* wanted)
      : source(whole), workspace_(workspace), wanted_(wanted) {
    ListPoints counting{source, wanted, nullptr, nullptr};
    const auto tiles = workspace.scratch<std::int64_t>(counting.tasks());
    counting.tiles = tiles.data();
    workspace.run(TreeStage{counting});
    starts_ = workspace.download(tiles.data(), tiles.size());
    for (std::int64_t& start : starts_) count += std::exchange(start, count);
  }

  Scratch<Entry> list() const {
    Scratch<Entry> entries = workspace_.scratch<Entry>(count);
    workspace_.run(TreeStage{ListPoints{source, wanted_, workspace_.upload(starts_).data(), entries.data()}});
    return entries;
  }

  WhitenedPoints source;
  std::int64_t count = 0;

 private:
  const Workspace& workspace_;
  const std::uint8_t* wanted_;
  std::vector<std::int64_t> starts_;
};

/// A zeroed array for GatherPoints::positions. Null unless each query leaves out a sample.
Scratch<std::int64_t> empty_positions(const Workspace& workspace, const WhitenedPoints& samples,
                                      bool leave_one_out) {
  if (!leave_one_out) return {};
  Scratch<std::int64_t> positions = workspace.scratch<std::int64_t>(samples.count);
  workspace.clear(positions.data(), positions.size() * sizeof(std::int64_t));
  return positions;
}

/// A contiguous copy of the listed points.
struct Gathered {
  Gathered(const Workspace& workspace, const WhitenedPoints& from, const Scratch<Entry>& list,
           std::int64_t* positions)
      : points(workspace.scratch<double>(list.size() * from.dimensions)),
        weights(from.weights != nullptr ? workspace.scratch<double>(list.size()) : Scratch<double>()),
        view{points.data(), list.size(), from.dimensions, from.scale, weights.data()} {
    workspace.run(TreeStage{GatherPoints{from, list.data(), list.size(), from.dimensions, 1, points.data(),
                                         weights.data(), positions}});
  }

  Scratch<double> points;
  Scratch<double> weights;
  WhitenedPoints view;
};

void add_directly(const Workspace& workspace, const Subset& samples, const Subset& queries,
                  const TreeSumOptions& options, double* log_sums) {
  const Scratch<std::int64_t> positions = empty_positions(workspace, samples.source, options.leave_one_out);
  std::optional<Gathered> gathered;
  if (options.leave_one_out || samples.count < samples.source.count)
    gathered.emplace(workspace, samples.source, samples.list(), positions.data());
  const Scratch<Entry> list = queries.list();
  const Gathered targets(workspace, queries.source, list, nullptr);
  Scratch<std::int64_t> excluded;
  if (options.leave_one_out) {
    excluded = workspace.scratch<std::int64_t>(list.size());
    workspace.run(TreeStage{FindExcluded{list.data(), list.size(), positions.data(), excluded.data()}});
  }
  const Scratch<double> added = workspace.scratch<double>(list.size());
  direct_log_sums(workspace, gathered ? gathered->view : samples.source, targets.view, options.kernel,
                  excluded.data(), added.data());
  workspace.run(TreeStage{AddToListed{list.data(), list.size(), added.data(), log_sums}});
}

/// Builds a Tree over a subset of the samples, and owns its memory.
struct BuiltTree {
  BuiltTree(const Workspace& workspace, const Subset& samples, bool leave_one_out)
      : positions(empty_positions(workspace, samples.source, leave_one_out)) {
    const WhitenedPoints& source = samples.source;
    const TreeShape shape = TreeShape::of(samples.count);
    nodes = workspace.scratch<TreeNode>(2 * shape.leaves());
    boxes = workspace.scratch<double>(3 * source.dimensions * nodes.size());
    rows = workspace.scratch<double>((source.dimensions + 1) * shape.count + Tree::padding);
    tree = {shape, source.dimensions, source.scale, nodes.data(), boxes.data(), rows.data()};

    const Scratch<Entry> list = samples.list();
    for (int level = 0; level < shape.depth; ++level) {
      if (level == 0 || source.dimensions > 1) {  // in 1-D the sort keys never change
        fit(workspace, source, list, level, false);
        workspace.run(TreeStage{KeySamples{tree, level, source, list.data()}});
      }
      workspace.run(TreeStage{SplitNodes{shape, level, list.data()}});
    }
    fit(workspace, source, list, 0, true);
    workspace.run(TreeStage{GatherPoints{source, list.data(), shape.count, 1, shape.count, tree.rows,
                                         tree.row(source.dimensions), positions.data()}});
    workspace.clear(tree.row(source.dimensions + 1), Tree::padding * sizeof(double));
  }

  /// Computes the nodes' bounding boxes from the leaves up to level `top`. See FitLeaves for `is_final`.
  void fit(const Workspace& workspace, const WhitenedPoints& source, const Scratch<Entry>& list, int top,
           bool is_final) const {
    workspace.run(TreeStage{FitLeaves{tree, source, list.data(), is_final}});
    for (int level = tree.shape.depth - 1; level >= top; --level)
      workspace.run(TreeStage{FitParents{tree, level}});
  }

  Scratch<TreeNode> nodes;
  Scratch<double> boxes;
  Scratch<double> rows;
  Scratch<std::int64_t> positions;
  Tree tree{};
};

/// The tree's cost model, in pairs of the direct sum on the same device. Both grow alike with the dimensions.
struct TreeCosts {
  double split;    ///< for each sample and level
  double level;    ///< for each level, whatever its size
  double node;     ///< for each node that a query visits
  double term;     ///< for each sample that a query sums in a leaf
  double queries;  ///< the number that fills the device: fewer take as long

  /// The CPU's costs were measured on an AMD EPYC (Zen 3). The others are estimated by counting passes.
  static TreeCosts on(const Workspace& workspace) {
    if (workspace.queue().device() == Device{}) return {20, 1e4, 20, 1.6, 1};
    if (workspace.like_cpu()) return {100, 1e6, 16, 4, 1};
    return {200, 1e8, 16, 4, 256.0 * workspace.tuning().limits.compute_units};
  }

  double of_building(const TreeShape& shape) const {
    return (shape.depth + 1) * (split * static_cast<double>(shape.count) + level);
  }

  /// A rough lower bound on the cost of `count` walks.
  double of_sparse_walks(std::int64_t count) const { return 32 * node * static_cast<double>(count); }

  /// Extrapolates from trial walks of a few evenly spaced queries, which reflect ties, clusters and tails.
  double of_walking(const Workspace& workspace, WalkTree walk) const {
    const auto all = static_cast<double>(walk.count);
    walk.step = ceil_div(walk.count, std::clamp<std::int64_t>(walk.count / 64, 8, 128));
    walk.count = ceil_div(walk.count, walk.step);
    const auto trial = workspace.scratch<WalkTree::Work>(walk.count);
    walk.trial = trial.data();
    workspace.run(TreeStage{walk});
    double cost = 0;
    for (const WalkTree::Work& work : workspace.download(trial.data(), trial.size()))
      cost += node * static_cast<double>(work.nodes) + term * static_cast<double>(work.terms);
    return cost / static_cast<double>(walk.count) * std::max(all, queries);
  }
};

/// Adds the sums by a tree, or returns false if the direct sum is predicted to be faster.
bool add_by_tree(const Workspace& workspace, const Subset& samples, const Subset& queries,
                 const TreeSumOptions& options, double* log_sums) {
  const std::optional<KdeMethod> method = workspace.tuning().kde_method;
  if (method == KdeMethod::direct) return false;
  const bool forced = method == KdeMethod::tree;
  const TreeCosts costs = TreeCosts::on(workspace);
  const double direct = static_cast<double>(samples.count) * static_cast<double>(queries.count);
  // In more dimensions the trial is likelier to reject the tree, so building it must be cheaper.
  const auto risk = static_cast<double>(samples.source.dimensions + 1);
  const double least =
      risk * costs.of_building(TreeShape::of(samples.count)) + costs.of_sparse_walks(queries.count);
  if (!forced && least > direct) return false;

  const BuiltTree built(workspace, samples, options.leave_one_out);
  const Tree& tree = built.tree;
  // Sort the queries by leaf, for cache locality and so that a GPU's warps diverge less.
  const Scratch<Entry> list = queries.list();
  workspace.run(TreeStage{KeyQueries{tree, queries.source, list.data(), list.size()}});
  workspace.run(TreeStage{SortEntries{list.data(), list.size(), tree.shape.leaves()}});
  const WalkTree walk{.tree = tree,
                      .profile = Profile::of(options.kernel, tree.scale),
                      .tolerance = options.tolerance,
                      .log_floor = std::log(options.floor),
                      .queries = queries.source,
                      .entries = list.data(),
                      .count = list.size(),
                      .step = 1,
                      .positions = built.positions.data(),
                      .log_sums = log_sums,
                      .trial = nullptr};
  if (!forced && costs.of_walking(workspace, walk) > direct) return false;
  workspace.run(TreeStage{walk});
  return true;
}

}  // namespace

void add_tree_sums(const Workspace& workspace, const WhitenedPoints& samples, const WhitenedPoints& queries,
                   const TreeSumOptions& options, double* log_sums) {
  if (samples.count == 0 || queries.count == 0) return;
  // Drop the queries' weights, which they have if they are the samples.
  const Subset wanted(workspace, {queries.points, queries.count, queries.dimensions, queries.scale},
                      options.wanted);
  if (wanted.count == 0) return;
  const Subset weighted(workspace, samples, nullptr);
  if (weighted.count == 0) return;
  if (!add_by_tree(workspace, weighted, wanted, options, log_sums))
    add_directly(workspace, weighted, wanted, options, log_sums);
}

}  // namespace ogive::detail
