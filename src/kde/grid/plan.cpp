// Chooses grids by dynamic programming over a CandidateTree, from the leaves up. Each candidate takes the
// cheapest of: a grid on its `space`, a grid on its `filled` box, its children's choices, or no grid.

#include "kde/grid/plan.hpp"

#include <algorithm>
#include <cmath>

namespace ogive::detail {
namespace {

constexpr std::int64_t max_grids = 256;  ///< bounds the search for a point's grids
/// Keeps the index of a total within 32 bits.
constexpr std::int64_t max_nodes = std::int64_t{1} << 29;

class Planner {
 public:
  explicit Planner(const GridProblem& problem)
      : problem_(problem),
        costs_(costs_of(problem)),
        d_(problem.samples.dimensions),
        scale_(problem.samples.scale),
        node_cap_(std::min<std::int64_t>(problem.workspace.tuning().grid_bytes / bytes_per_node, max_nodes)) {
    for (int order = 4; order <= max_spline_order; order += 2) {
      if (const auto shape = guess_shape(order, problem.axis_error)) shapes_.push_back(*shape);
    }
  }

  std::optional<GridPlan> plan() {
    if (shapes_.empty()) return std::nullopt;
    const auto samples = static_cast<double>(problem_.samples.count);
    const auto queries = static_cast<double>(problem_.queries.count);
    set_candidates(CandidateTree::whole(problem_));
    auto [shape, cost] = cheapest_shape();
    // Skip the subsample if it could save little: one grid is within 25% of the cost of spreading and
    // interpolating the points, which any plan with grids pays.
    if (!(cost < costs_.subsample + 1.25 * (samples + queries) * point_cost(shape))) {
      set_candidates(CandidateTree::by_subsample(problem_, shapes_[0].reach / scale_));
      std::tie(shape, cost) = cheapest_shape();
    }
    if (cost + costs_.call > direct_cost(problem_) && !is_forced(problem_)) return std::nullopt;
    std::optional<SplineKernel> kernel = fit_kernel(shape, problem_.axis_error);
    if (!kernel || choose_within_caps(kernel->shape).grids == 0) return std::nullopt;
    GridPlan plan{.kernel = std::move(*kernel), .covers_region = uses_[0] == Use::space};
    lay_out(0, plan);
    return plan;
  }

 private:
  using Candidate = CandidateTree::Candidate;

  enum class Use : std::uint8_t { none, children, filled, space };

  struct Choice {
    double cost;
    double nodes = 0;
    std::int64_t grids = 0;
  };

  /// Factors on the costs of a node and a grid, raised until the plan fits node_cap_ and max_grids.
  struct Surcharge {
    double node = 1;
    double grid = 1;
  };

  void set_candidates(CandidateTree tree) {
    tree_ = std::move(tree);
    uses_.assign(tree_.candidates.size(), Use::none);
  }

  /// The box that a grid for these samples must cover. It includes the samples, since their peak is needed.
  Box reached_from(const Box& samples, const SplineShape& shape) const {
    return hull(samples, intersection(widened(samples, shape.reach / scale_), problem_.query_box));
  }

  double point_cost(const SplineShape& shape) const {
    double touches = shape.order;
    for (int j = 1; j < d_; ++j) touches *= shape.order;
    return costs_.point + costs_.touch * touches;
  }

  Choice grid_on(const Box& samples, const Candidate& candidate, const SplineShape& shape,
                 Surcharge surcharge) const {
    const Box box = reached_from(samples, shape);
    double nodes = 1;
    for (int j = 0; j < d_; ++j) {
      const double side = (box.high[j] - box.low[j]) * scale_;
      if (!(side <= problem_.longest)) return {infinity<double>};
      nodes *= side / shape.step + shape.order + 3;
    }
    nodes += grid_tile + max_spline_order;
    if (nodes > static_cast<double>(node_cap_)) return {infinity<double>};
    const double node_cost =
        costs_.node + costs_.tap * static_cast<double>(d_) * 2 * shape.reach / shape.step;
    return {surcharge.grid * costs_.grid + surcharge.node * node_cost * nodes +
                (candidate.samples + candidate.queries) * point_cost(shape),
            nodes, 1};
  }

  Choice choose(int index, const SplineShape& shape, Surcharge surcharge) {
    const Candidate& candidate = tree_.candidates[index];
    uses_[index] = Use::none;
    Choice best{candidate.without_grid};
    if (best.cost <= surcharge.grid * costs_.grid) return best;
    const auto consider = [&](Use use, const Choice& choice) {
      if (choice.grids == 0 || !(choice.cost < best.cost)) return;
      uses_[index] = use;
      best = choice;
    };
    if (candidate.second != 0) {
      const Choice lower = choose(index + 1, shape, surcharge);
      const Choice upper = choose(candidate.second, shape, surcharge);
      consider(Use::children,
               {lower.cost + upper.cost, lower.nodes + upper.nodes, lower.grids + upper.grids});
    }
    // The subsample's box misses about samples_each samples, which go to the tree.
    Choice filled = grid_on(candidate.filled, candidate, shape, surcharge);
    filled.cost += tree_.samples_each * costs_.tree_point;
    consider(Use::filled, filled);
    if (index == 0) {
      // Any grid costs a pass over all points. Any plan but one grid on the whole region also needs a tree.
      const auto points = static_cast<double>(problem_.samples.count + problem_.queries.count);
      best.cost += costs_.call + costs_.point * points;
      if (best.cost >= candidate.without_grid) {
        uses_[index] = Use::none;
        best = {candidate.without_grid};
      }
      best.cost += costs_.tree_point * points;
    }
    consider(Use::space, grid_on(candidate.space, candidate, shape, surcharge));
    return best;
  }

  Choice choose_within_caps(const SplineShape& shape) {
    for (Surcharge surcharge;;) {
      const Choice choice = choose(0, shape, surcharge);
      const bool too_large = choice.nodes > static_cast<double>(node_cap_);
      if (!too_large && choice.grids <= max_grids) return choice;
      (too_large ? surcharge.node : surcharge.grid) *= 3;
    }
  }

  std::pair<SplineShape, double> cheapest_shape() {
    std::pair best(shapes_.back(), infinity<double>);
    for (const SplineShape& shape : shapes_) {
      const double cost = choose_within_caps(shape).cost;
      if (cost < best.second) best = {shape, cost};
    }
    return best;
  }

  void add_grid(const Box& samples, GridPlan& plan) const {
    const SplineShape& shape = plan.kernel.shape;
    const Box box = reached_from(samples, shape);
    const double cells_per_unit = scale_ / shape.step;
    GridLayout layout{.origin = {},
                      .cells_below = {},
                      .lengths = {},
                      .pitches = {},
                      .first = static_cast<std::int32_t>(plan.nodes),
                      .size = 1};
    for (std::int64_t j = d_ - 1; j >= 0; --j) {
      layout.origin[j] = box.low[j] + (box.high[j] - box.low[j]) / 2;
      // GridSet::locate's arithmetic is monotonic, so the box's ends give the first and last grid cell.
      const auto cell = [&](double x) {
        return static_cast<std::int32_t>(std::floor((x - layout.origin[j]) * cells_per_unit));
      };
      layout.cells_below[j] = -cell(box.low[j]);
      // An odd pitch spreads a stencil's rows over the cache sets.
      layout.lengths[j] = (cell(box.high[j]) - cell(box.low[j]) + shape.order) | 1;
      layout.pitches[j] = layout.size;
      layout.size *= layout.lengths[j];
    }
    plan.box_tree.push_back({samples, box, static_cast<std::int32_t>(plan.box_tree.size() + 1),
                             static_cast<std::int32_t>(plan.layouts.size())});
    plan.layouts.push_back(layout);
    plan.nodes += round_up<std::int64_t>(layout.size + max_spline_order, grid_tile);
  }

  void lay_out(int index, GridPlan& plan) const {
    const Candidate& candidate = tree_.candidates[index];
    if (uses_[index] != Use::children)
      return add_grid(uses_[index] == Use::space ? candidate.space : candidate.filled, plan);
    if (uses_[index + 1] == Use::none) return lay_out(candidate.second, plan);
    if (uses_[candidate.second] == Use::none) return lay_out(index + 1, plan);
    const std::size_t at = plan.box_tree.size();
    plan.box_tree.emplace_back();
    lay_out(index + 1, plan);
    lay_out(candidate.second, plan);
    const BoxEntry& lower = plan.box_tree[at + 1];
    const BoxEntry& upper = plan.box_tree[lower.after];
    plan.box_tree[at] = {hull(lower.samples, upper.samples), hull(lower.queries, upper.queries), upper.after,
                         -1};
  }

  const GridProblem& problem_;
  const GridCosts& costs_;
  std::int64_t d_;
  double scale_;
  std::int64_t node_cap_;
  std::vector<SplineShape> shapes_;
  CandidateTree tree_;
  std::vector<Use> uses_;  ///< for each candidate
};

}  // namespace

bool grids_may_pay(const GridProblem& problem) {
  if (problem.workspace.tuning().kde_method) return is_forced(problem);
  const GridCosts& costs = costs_of(problem);
  return direct_cost(problem) >
         costs.call + costs.point * static_cast<double>(problem.samples.count + problem.queries.count);
}

std::optional<GridPlan> plan_grids(const GridProblem& problem) {
  return Planner(problem).plan();
}

}  // namespace ogive::detail
