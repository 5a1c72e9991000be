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

/// The points of a cloud that are wanted and have weight.
class Subset {
 public:
  Subset(const Workspace& workspace, const Cloud& whole, const std::uint8_t* wanted)
      : cloud(whole), workspace_(workspace), wanted_(wanted) {
    ListPoints counting{cloud, wanted, nullptr, nullptr};
    const auto tiles = workspace.scratch<std::int64_t>(counting.tasks());
    counting.tiles = tiles.data();
    workspace.run(TreeStage{counting});
    starts_ = workspace.download(tiles.data(), tiles.size());
    for (std::int64_t& start : starts_) count += std::exchange(start, count);
  }

  Scratch<Entry> list() const {
    Scratch<Entry> entries = workspace_.scratch<Entry>(count);
    workspace_.run(TreeStage{ListPoints{cloud, wanted_, workspace_.upload(starts_).data(), entries.data()}});
    return entries;
  }

  Cloud cloud;
  std::int64_t count = 0;

 private:
  const Workspace& workspace_;
  const std::uint8_t* wanted_;
  std::vector<std::int64_t> starts_;
};

/// For GatherPoints to fill. Null unless each query leaves out a sample.
Scratch<std::int64_t> empty_places(const Workspace& workspace, const Cloud& samples, bool leave_one_out) {
  if (!leave_one_out) return {};
  Scratch<std::int64_t> places = workspace.scratch<std::int64_t>(samples.count);
  workspace.clear(places.data(), places.size() * sizeof(std::int64_t));
  return places;
}

/// The listed points as a cloud of their own.
struct Gathered {
  Gathered(const Workspace& workspace, const Cloud& from, const Scratch<Entry>& list, std::int64_t* places)
      : points(workspace.scratch<double>(list.size() * from.dimensions)),
        weights(from.weights != nullptr ? workspace.scratch<double>(list.size()) : Scratch<double>()),
        cloud{points.data(), list.size(), from.dimensions, from.scale, weights.data()} {
    workspace.run(TreeStage{GatherPoints{from, list.data(), list.size(), from.dimensions, 1, points.data(),
                                         weights.data(), places}});
  }

  Scratch<double> points;
  Scratch<double> weights;
  Cloud cloud;
};

void add_directly(const Workspace& workspace, const Subset& samples, const Subset& queries,
                  const NearbyOptions& options, double* log_sums) {
  const Scratch<std::int64_t> places = empty_places(workspace, samples.cloud, options.leave_one_out);
  std::optional<Gathered> sources;
  if (options.leave_one_out || samples.count < samples.cloud.count)
    sources.emplace(workspace, samples.cloud, samples.list(), places.data());
  const Scratch<Entry> list = queries.list();
  const Gathered targets(workspace, queries.cloud, list, nullptr);
  Scratch<std::int64_t> excluded;
  if (options.leave_one_out) {
    excluded = workspace.scratch<std::int64_t>(list.size());
    workspace.run(TreeStage{FindExcluded{list.data(), list.size(), places.data(), excluded.data()}});
  }
  const Scratch<double> added = workspace.scratch<double>(list.size());
  direct_log_sums(workspace, sources ? sources->cloud : samples.cloud, targets.cloud, options.kernel,
                  excluded.data(), added.data());
  workspace.run(TreeStage{AddToListed{list.data(), list.size(), added.data(), log_sums}});
}

/// A tree over some samples, and the memory that it lies in.
struct BuiltTree {
  BuiltTree(const Workspace& workspace, const Subset& samples, bool leave_one_out)
      : places(empty_places(workspace, samples.cloud, leave_one_out)) {
    const Cloud& cloud = samples.cloud;
    const TreeShape shape = TreeShape::of(samples.count);
    nodes = workspace.scratch<TreeNode>(2 * shape.leaves());
    boxes = workspace.scratch<double>(3 * cloud.dimensions * nodes.size());
    rows = workspace.scratch<double>((cloud.dimensions + 1) * shape.count + Tree::padding);
    tree = {shape, cloud.dimensions, cloud.scale, nodes.data(), boxes.data(), rows.data()};

    const Scratch<Entry> list = samples.list();
    for (int level = 0; level < shape.depth; ++level) {
      if (level == 0 || cloud.dimensions > 1) {  // with one axis the keys stay as they are
        fit(workspace, cloud, list, level, false);
        workspace.run(TreeStage{KeySamples{tree, level, cloud, list.data()}});
      }
      workspace.run(TreeStage{SplitNodes{shape, level, list.data()}});
    }
    fit(workspace, cloud, list, 0, true);
    workspace.run(TreeStage{GatherPoints{cloud, list.data(), shape.count, 1, shape.count, tree.rows,
                                         tree.row(cloud.dimensions), places.data()}});
    workspace.clear(tree.row(cloud.dimensions + 1), Tree::padding * sizeof(double));
  }

  /// Fits the nodes from the leaves up to level `top`.
  void fit(const Workspace& workspace, const Cloud& cloud, const Scratch<Entry>& list, int top,
           bool in_place) const {
    workspace.run(TreeStage{FitLeaves{tree, cloud, list.data(), in_place}});
    for (int level = tree.shape.depth - 1; level >= top; --level)
      workspace.run(TreeStage{FitParents{tree, level}});
  }

  Scratch<TreeNode> nodes;
  Scratch<double> boxes;
  Scratch<double> rows;
  Scratch<std::int64_t> places;
  Tree tree{};
};

/// What a tree costs, in terms of the direct sum on the same device. Both grow alike with the dimensions.
struct TreeCosts {
  double split;    ///< for each sample and level
  double level;    ///< for each level, whatever its size
  double node;     ///< for each node that a query visits
  double term;     ///< for each sample in a leaf that it sums
  double queries;  ///< fewer than these take as long

  /// The CPU's were measured on an AMD EPYC (Zen 3). The others are estimates from counts of passes.
  static TreeCosts on(const Workspace& workspace) {
    if (workspace.queue().device() == Device{}) return {20, 1e4, 20, 1.6, 1};
    if (workspace.like_cpu()) return {100, 1e6, 16, 4, 1};
    return {200, 1e8, 16, 4, 256.0 * workspace.tuning().limits.compute_units};
  }

  double of_building(const TreeShape& shape) const {
    return (shape.depth + 1) * (split * static_cast<double>(shape.count) + level);
  }

  /// No walk is much shorter than this.
  double of_sparse_walks(std::int64_t count) const { return 32 * node * static_cast<double>(count); }

  /// Walks the tree for a few queries at even steps, which sees ties, clusters and tails as they are.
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

/// Says whether it did, which it does not if the direct sum would cost less.
bool add_by_tree(const Workspace& workspace, const Subset& samples, const Subset& queries,
                 const NearbyOptions& options, double* log_sums) {
  const std::optional<KdeMethod> method = workspace.tuning().kde_method;
  if (method == KdeMethod::direct) return false;
  const bool forced = method == KdeMethod::tree;
  const TreeCosts costs = TreeCosts::on(workspace);
  const double direct = static_cast<double>(samples.count) * static_cast<double>(queries.count);
  // The more dimensions, the likelier a tree is to be built for nothing, so the less it may cost.
  const auto risk = static_cast<double>(samples.cloud.dimensions + 1);
  const double least =
      risk * costs.of_building(TreeShape::of(samples.count)) + costs.of_sparse_walks(queries.count);
  if (!forced && least > direct) return false;

  const BuiltTree built(workspace, samples, options.leave_one_out);
  const Tree& tree = built.tree;
  // Queries in the order of the leaves find their nodes in the cache, and a GPU's take the same branches.
  const Scratch<Entry> list = queries.list();
  workspace.run(TreeStage{KeyQueries{tree, queries.cloud, list.data(), list.size()}});
  workspace.run(TreeStage{SortEntries{list.data(), list.size(), tree.shape.leaves()}});
  const WalkTree walk{.tree = tree,
                      .falloff = Falloff::of(options.kernel, tree.scale),
                      .tolerance = options.tolerance,
                      .log_floor = std::log(options.floor),
                      .queries = queries.cloud,
                      .entries = list.data(),
                      .count = list.size(),
                      .step = 1,
                      .places = built.places.data(),
                      .log_sums = log_sums,
                      .trial = nullptr};
  if (!forced && costs.of_walking(workspace, walk) > direct) return false;
  workspace.run(TreeStage{walk});
  return true;
}

}  // namespace

void add_nearby(const Workspace& workspace, const Cloud& samples, const Cloud& queries,
                const NearbyOptions& options, double* log_sums) {
  if (samples.count == 0 || queries.count == 0) return;
  // The queries may be the samples, weights and all.
  const Subset wanted(workspace, {queries.points, queries.count, queries.dimensions, queries.scale},
                      options.wanted);
  if (wanted.count == 0) return;
  const Subset weighty(workspace, samples, nullptr);
  if (weighty.count == 0) return;
  if (!add_by_tree(workspace, weighty, wanted, options, log_sums))
    add_directly(workspace, weighty, wanted, options, log_sums);
}

}  // namespace ogive::detail
