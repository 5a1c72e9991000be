#include <algorithm>
#include <span>

#include "kde/direct/direct.hpp"
#include "kde/grid/plan.hpp"

namespace ogive::detail {
namespace {

constexpr std::int64_t subsample_size = 4096;
constexpr int max_depth = 64;
/// Samples reach beyond the box of a subsample: by this share of its side, and so many bandwidths.
constexpr double margin_share = 0.2;
constexpr double margin_bandwidths = 1.5;

using Subsample = std::span<const double*>;

class Divider {
 public:
  Divider(const GridProblem& problem, double reach)
      : problem_(problem),
        costs_(costs_of(problem)),
        d_(problem.samples.dimensions),
        scale_(problem.samples.scale),
        reach_(reach) {}

  Division divide() {
    const auto pointers = [&](const ArrayView& rows) {
      std::vector<const double*> points(rows.shape()[0]);
      for (std::int64_t i = 0; i < std::ssize(points); ++i)
        points[i] = reinterpret_cast<const double*>(rows.data()) + i * d_;
      return points;
    };
    // Where the queries are the samples, taking the same rows of both would make lone points look crowded.
    Cloud later = problem_.queries;
    if (later.count > subsample_size) {
      later.points += d_;
      --later.count;
    }
    const Workspace& workspace = problem_.workspace;
    const ArrayView sample_rows = workspace.some_rows(view_of(workspace, problem_.samples), subsample_size);
    const ArrayView query_rows = workspace.some_rows(view_of(workspace, later), subsample_size);
    std::vector<const double*> samples = pointers(sample_rows);
    std::vector<const double*> queries = pointers(query_rows);
    samples_each_ = static_cast<double>(problem_.samples.count) / static_cast<double>(samples.size());
    queries_each_ = static_cast<double>(problem_.queries.count) / static_cast<double>(queries.size());
    std::erase_if(samples, [&](const double* point) { return !problem_.region.holds(point, d_); });
    if (samples.empty()) {
      Division whole = Division::whole(problem_);
      whole.parts[0].without_grid = is_forced(problem_) ? infinity<double> : 0;
      whole.samples_each = samples_each_;
      return whole;
    }
    add_part(problem_.region, samples, queries, 0);
    return {parts_, samples_each_};
  }

 private:
  using Part = Division::Part;

  void add_part(const Box& space, Subsample samples, Subsample queries, int depth) {
    Box tight{};
    int axis = 0;
    const auto side = [&](int j) { return tight.high[j] - tight.low[j]; };
    for (int j = 0; j < d_; ++j) {
      const auto [low, high] =
          std::ranges::minmax(samples, {}, [&](const double* point) { return point[j]; });
      tight.low[j] = low[j];
      tight.high[j] = high[j];
      if (side(j) > side(axis)) axis = j;
    }
    Box filled = widened(tight, margin_bandwidths / scale_);
    for (int j = 0; j < d_; ++j) {
      filled.low[j] -= margin_share * side(j);
      filled.high[j] += margin_share * side(j);
    }
    const Box near = widened(tight, reach_);
    queries = {queries.begin(), std::ranges::partition(queries, [&](const double* point) {
                                  return near.holds(point, d_);
                                }).begin()};
    Part part{space, intersection(filled, space), samples_each_ * static_cast<double>(samples.size()),
              queries_each_ * static_cast<double>(queries.size()), 0};
    const std::size_t index = parts_.size();
    parts_.push_back(part);

    const double middle = tight.low[axis] / 2 + tight.high[axis] / 2;
    if (side(axis) <= reach_ || middle <= tight.low[axis] || depth == max_depth) {
      part.without_grid = part.samples * (costs_.tree_point + part.queries * costs_.pair);
      if (is_forced(problem_)) part.without_grid *= 1e9;
    } else {
      const auto cut =
          std::ranges::partition(samples, [&](const double* point) { return point[axis] < middle; }).begin();
      Box lower = space;
      Box upper = space;
      lower.high[axis] = upper.low[axis] = middle;
      add_part(lower, {samples.begin(), cut}, queries, depth + 1);
      part.second = static_cast<int>(parts_.size());
      add_part(upper, {cut, samples.end()}, queries, depth + 1);
      part.without_grid = parts_[index + 1].without_grid + parts_[part.second].without_grid;
    }
    parts_[index] = part;
  }

  const GridProblem& problem_;
  const GridCosts& costs_;
  std::int64_t d_;
  double scale_;
  double reach_;
  std::vector<Part> parts_;
  double samples_each_ = 1;  ///< how many points one of a subsample stands for
  double queries_each_ = 1;
};

}  // namespace

Division Division::whole(const GridProblem& problem) {
  return {{{problem.region, problem.region, static_cast<double>(problem.samples.count),
            static_cast<double>(problem.queries.count), infinity<double>}}};
}

Division Division::by_subsample(const GridProblem& problem, double reach) {
  return Divider(problem, reach).divide();
}

}  // namespace ogive::detail
