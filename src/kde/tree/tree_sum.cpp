// The tree method: build a tree (build.hpp), try it on a few queries, and walk it for them all if that beats
// the direct sum. Queries walk in tiles (tile_walk.hpp), or one by one (walk.hpp) in many dimensions and in
// sparse regions.

#include "kde/tree/tree_sum.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "kde/point_stages.hpp"
#include "kde/tree/ordering.hpp"
#include "kde/tree/stages.hpp"

namespace ogive::detail {

/// Builds a Tree over a subset of the samples, and owns its memory.
struct BuiltTree {
  BuiltTree(const Workspace& workspace, const Subset& samples)
      : memory(workspace, samples.source, TreeShape::of(samples.count)), list(samples.list()) {
    const WhitenedPoints& source = samples.source;
    const std::int64_t d = source.dimensions;
    order_points(workspace, source, list, memory);
    Tree& tree = memory.tree;
    tree.stretched = source.stretches != nullptr;
    const std::int64_t row_count = d + (tree.stretched ? 2 : 1);
    rows = workspace.scratch<double>(row_count * samples.count + Tree::padding);
    tree.rows = rows.data();
    workspace.run(
        PointStage{GatherPoints{source, list.data(), samples.count, 1, samples.count, tree.rows, tree.row(d),
                                nullptr, tree.stretched ? tree.row(d + 1) : nullptr, nullptr}});
    workspace.clear(tree.row(row_count), Tree::padding * sizeof(double));
    workspace.run(TreeStage{FitLeaves{tree}});
    memory.fit_parents(workspace, 0);
    if (d > max_proxy_dimensions || tree.stretched) return;

    const std::int64_t nodes = memory.nodes.size();
    proxy_errors = workspace.scratch<ProxyError>(nodes);
    proxy_rows = workspace.scratch<double>(nodes * 2 * d * (d + 1));
    const auto moments = workspace.scratch<double>(nodes * FindProxies::moments_size(d));
    for (int level = tree.shape.depth; level >= 0; --level)
      workspace.run(TreeStage{FindProxies{tree, level, proxies(), moments.data()}});
  }

  Proxies proxies() const { return {proxy_errors.data(), proxy_rows.data()}; }

  TreeMemory memory;
  Scratch<Entry> list;
  Scratch<double> rows;
  Scratch<ProxyError> proxy_errors;
  Scratch<double> proxy_rows;
};

namespace {

/// The samples at which the peak is sought.
constexpr std::int64_t probes = 32;
/// The share of the tolerance that is not left for rounding the bounds on the errors.
constexpr double walk_share = 0.98;
/// With a lower peak, most of a tile's box is out of each query's reach, and in many dimensions they may do
/// better alone.
constexpr double least_dense_peak = 8;
/// With fewer queries, large tiles would leave much of a GPU idle.
constexpr std::int64_t many_queries = std::int64_t{1} << 17;

/// Terms in float32 are off by up to this share of the peak, in a tile whose diagonal is this r. A compact
/// kernel is steeper, and gets a quarter of that. A larger tile's error is larger in proportion.
constexpr double float32_error = 2e-5;
constexpr double float32_diagonal = 16;
/// The share of a large tolerance that goes to that error.
constexpr double float32_share = 0.2;

TreeStage trial_of(WalkTree walk, Work* work) {
  walk.trial = work;
  return {walk};
}

TreeStage trial_of(const WalkTiles& walk, Work* work) {
  return {TryTiles{walk, work}};
}

/// The cost of a node and of a term in a walk.
struct WalkCosts {
  double node;
  double term;
  double walkers;  ///< the number that fills the device: fewer take as long

  /// Extrapolates from trial walks that are evenly spaced, and so reflect ties, clusters and tails.
  template <class Walk>
  double of(const Workspace& workspace, Walk walk) const {
    const auto all = static_cast<double>(walk.count);
    walk.step = ceil_div(walk.count, std::clamp<std::int64_t>(walk.count / 64, 8, 128));
    walk.count = ceil_div(walk.count, walk.step);
    const auto trial = workspace.scratch<Work>(walk.count);
    workspace.run(trial_of(walk, trial.data()));
    double cost = 0;
    for (const Work& work : workspace.download(trial.data(), trial.size()))
      cost += node * static_cast<double>(work.nodes) + term * static_cast<double>(work.terms);
    return cost / static_cast<double>(walk.count) * std::max(all, walkers);
  }
};

/// The tree's cost model, in pairs of the float64 direct sum on the same device. All grow alike with the
/// dimensions.
struct TreeCosts {
  double split;  ///< for each point and level
  double level;  ///< for each level, whatever its size
  WalkCosts query;
  WalkCosts tile;

  /// Measured on an AMD EPYC (Zen 3), and for a GPU on an H100. A SYCL CPU device's are estimates.
  static TreeCosts on(const Workspace& workspace) {
    if (workspace.queue().device() == Device{}) return {20, 1e4, {20, 1.6, 1}, {25, 3, 1}};
    if (workspace.like_cpu()) return {100, 1e6, {16, 4, 1}, {500, 100, 1}};
    const double units = workspace.tuning().limits.compute_units;
    return {200, 1e8, {60, 16, 256 * units}, {150, 35, 16 * units}};
  }

  double of_ordering(std::int64_t count, std::int64_t dimensions) const {
    constexpr int levels_for_a_sort = 3;
    const int levels = sorts_along_curve(dimensions) ? levels_for_a_sort : TreeShape::of(count).depth + 1;
    return levels * (split * static_cast<double>(count) + level);
  }
};

/// The walks of one request.
class Walks {
 public:
  Walks(const Workspace& workspace, const BuiltTree& built, const WhitenedPoints& samples,
        const TreeRequest& request, double* log_sums)
      : workspace_(workspace),
        built_(built),
        tree_(built.memory.tree),
        samples_(samples),
        request_(request),
        costs_(TreeCosts::on(workspace)),
        log_sums_(log_sums),
        peak_(request.relative ? 0 : find_peak()) {}

  /// `direct` is the cost to beat.
  bool add(const Subset& queries, double direct) const {
    const std::int64_t d = tree_.dimensions;
    // Only small boxes give a useful lower bound on a tile's sums.
    if (request_.sparse || d > (request_.relative ? max_proxy_dimensions : max_tile_dimensions))
      return add_one_by_one(queries, direct);
    const Scratch<Entry> list = queries.list();
    const TreeMemory tiles(workspace_, queries.source,
                           TreeShape::of(queries.count, tile_size(queries.count)));
    order_points(workspace_, queries.source, list, tiles);
    workspace_.run(TreeStage{BoxLeaves{tiles.tree, queries.source, list.data()}});
    WalkTiles walk = tile_walk(queries.source, list, tiles.tree);
    Scratch<double> bounds;
    Scratch<std::uint8_t> left_out;
    if (request_.relative) {
      bounds = workspace_.scratch<double>(walk.count);
      left_out = workspace_.scratch<std::uint8_t>(queries.source.count);
      workspace_.run(TreeStage{
          BoundSums{tree_, walk.kernel, tiles.tree, list.data(), log_sums_, walk.count, 1, bounds.data()}});
      workspace_.clear(left_out.data(), left_out.size());
      walk.bounds = bounds.data();
      walk.left_out = left_out.data();
    }
    const double cost = costs_.tile.of(workspace_, walk);
    if (d > max_proxy_dimensions && peak_ < least_dense_peak &&
        add_one_by_one(queries, std::min(cost, direct)))
      return true;
    if (cost > direct) return false;
    workspace_.run(TreeStage{walk});
    if (!request_.relative) return true;

    const Subset rest = Subset::of_queries(workspace_, queries.source, left_out.data());
    const double share = static_cast<double>(rest.count) / static_cast<double>(queries.count);
    if (rest.count > 0 && !add_one_by_one(rest, direct * share / request_.direct_cost)) {
      add_direct_sums(workspace_, samples_, queries.source,
                      {walk.kernel, request_.sums.leave_one_out, left_out.data()}, log_sums_);
    }
    return true;
  }

 private:
  int tile_size(std::int64_t queries) const {
    if (workspace_.queue().device() == Device{}) return WalkTiles::cpu_tile;
    return WalkTiles::gpu_items *
           (queries >= many_queries || workspace_.like_cpu() ? WalkTiles::gpu_item_queries : 1);
  }

  /// A lower bound.
  double find_peak() const {
    if (tree_.dimensions > max_tile_dimensions) return 1;
    const int helpers = workspace_.like_cpu() ? 1 : WalkTiles::gpu_items;
    const std::int64_t count = std::min(probes, tree_.shape.leaves());
    const auto on_device = workspace_.scratch<double>(count * helpers);
    workspace_.run(TreeStage{
        BoundSums{tree_, request_.sums.kernel, {}, nullptr, nullptr, count, helpers, on_device.data()}});
    const std::vector<double> parts = workspace_.download(on_device.data(), on_device.size());
    double peak = 1;
    for (auto first = parts.begin(); first != parts.end(); first += helpers)
      peak = std::max(peak, std::reduce(first, first + helpers));
    return peak;
  }

  WalkTiles tile_walk(const WhitenedPoints& queries, const Scratch<Entry>& list, const Tree& tiles) const {
    const Kernel kernel = request_.sums.kernel;
    // Near the end of a support a term's rounding is a large share of it, and at a tophat's it is all.
    const bool rounds_badly = is_compact(kernel) && (kernel == Kernel::tophat || request_.relative ||
                                                     built_.proxies().errors == nullptr);
    const bool float32 =
        request_.tolerance >= 2 * float32_error && !rounds_badly && std::abs(std::ilogb(tree_.scale)) < 8;
    const double rounding = float32 ? std::max(float32_error, float32_share * request_.tolerance) : 0;
    const double diagonal = rounding / float32_error * float32_diagonal / (is_compact(kernel) ? 4 : 1);
    return {.tree = tree_,
            .proxies = built_.proxies(),
            .kernel = kernel,
            .float32_diagonal = std::min(diagonal, WalkTiles::local_diagonal),
            .tolerance = walk_share * (request_.tolerance - rounding),
            .peak = peak_,
            .bounds = nullptr,
            .queries = queries,
            .entries = list.data(),
            .tiles = tiles,
            .count = tiles.shape.leaves(),
            .step = 1,
            .own = request_.sums.leave_one_out ? samples_ : WhitenedPoints{},
            .log_sums = log_sums_,
            .left_out = nullptr};
  }

  bool add_one_by_one(const Subset& queries, double cost_to_beat) const {
    if (tree_.stretched) return false;
    Scratch<std::int64_t> positions;
    if (request_.sums.leave_one_out) {
      positions = empty_positions(workspace_, samples_);
      workspace_.run(PointStage{GatherPoints{{},
                                             built_.list.data(),
                                             built_.list.size(),
                                             0,
                                             0,
                                             nullptr,
                                             nullptr,
                                             nullptr,
                                             nullptr,
                                             positions.data()}});
    }
    // Sort the queries by leaf, for cache locality and so that a GPU's warps diverge less.
    const Scratch<Entry> list = queries.list();
    workspace_.run(TreeStage{KeyQueries{tree_, queries.source, list.data(), list.size()}});
    workspace_.run(TreeStage{SortEntries{list.data(), list.size(), tree_.shape.leaves()}});
    const WalkTree walk{.tree = tree_,
                        .profile = Profile::of(request_.sums.kernel, tree_.scale),
                        .tolerance = request_.tolerance,
                        .log_floor = std::log(peak_),
                        .queries = queries.source,
                        .entries = list.data(),
                        .count = list.size(),
                        .step = 1,
                        .positions = positions.data(),
                        .log_sums = log_sums_,
                        .trial = nullptr};
    if (costs_.query.of(workspace_, walk) > cost_to_beat) return false;
    workspace_.run(TreeStage{walk});
    return true;
  }

  const Workspace& workspace_;
  const BuiltTree& built_;
  const Tree& tree_;
  const WhitenedPoints& samples_;
  const TreeRequest& request_;
  TreeCosts costs_;
  double* log_sums_;
  double peak_;
};

}  // namespace

SampleTree::SampleTree(Workspace workspace, const WhitenedPoints& samples)
    : workspace_(std::move(workspace)), samples_(samples) {}

bool SampleTree::add(const WhitenedPoints& queries, const TreeRequest& request, double* log_sums) const {
  const std::optional<KdeMethod> method = workspace_.tuning().kde_method;
  if (method == KdeMethod::direct) return false;
  const Subset wanted = Subset::of_queries(workspace_, queries, request.sums.wanted);
  if (wanted.count == 0) return true;
  const Subset& weighted = weighted_.get([&] { return Subset(workspace_, samples_, nullptr); });
  if (weighted.count == 0) return true;

  const std::int64_t d = samples_.dimensions;
  const TreeCosts costs = TreeCosts::on(workspace_);
  const double direct =
      method == KdeMethod::tree
          ? infinity<double>
          : request.direct_cost * static_cast<double>(weighted.count) * static_cast<double>(wanted.count);
  // In more dimensions the trial is likelier to reject the tree, so getting that far must be cheaper. A tree
  // that is built already counts all the same, so that a result does not depend on earlier calls.
  const double ordering = costs.of_ordering(weighted.count, d) + costs.of_ordering(wanted.count, d);
  if (static_cast<double>(d + 1) * ordering > direct) return false;
  const auto& built = built_.get([&] { return std::make_shared<const BuiltTree>(workspace_, weighted); });
  return Walks(workspace_, *built, samples_, request, log_sums).add(wanted, direct);
}

}  // namespace ogive::detail
