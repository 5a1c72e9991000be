// Builds the CandidateTree of plan.hpp from a subsample of the points.

#include <algorithm>
#include <span>

#include "kde/direct/direct.hpp"
#include "kde/grid/plan.hpp"

namespace ogive::detail {
namespace {

constexpr std::int64_t subsample_size = 4096;  ///< trades planning time against samples that the boxes miss
constexpr int max_depth = 64;
/// The samples extend past a subsample's box, so pad it by a fraction of its side plus some bandwidths.
constexpr double margin_share = 0.2;
constexpr double margin_bandwidths = 1.5;

using Subsample = std::span<const double*>;

class CandidateBuilder {
 public:
  CandidateBuilder(const GridProblem& problem, double reach)
      : problem_(problem),
        costs_(costs_of(problem)),
        d_(problem.samples.dimensions),
        scale_(problem.samples.scale),
        reach_(reach) {}

  CandidateTree build() {
    const auto pointers = [&](const ArrayView& rows) {
      std::vector<const double*> points(rows.shape()[0]);
      for (std::int64_t i = 0; i < std::ssize(points); ++i)
        points[i] = reinterpret_cast<const double*>(rows.data()) + i * d_;
      return points;
    };
    // Offset the queries by one row. If they are the samples, equal subsamples would overcount close pairs.
    WhitenedPoints offset = problem_.queries;
    if (offset.count > subsample_size) {
      offset.points += d_;
      --offset.count;
    }
    const Workspace& workspace = problem_.workspace;
    const ArrayView sample_rows =
        workspace.subsample_rows(view_of(workspace, problem_.samples), subsample_size);
    const ArrayView query_rows = workspace.subsample_rows(view_of(workspace, offset), subsample_size);
    std::vector<const double*> samples = pointers(sample_rows);
    std::vector<const double*> queries = pointers(query_rows);
    samples_each_ = static_cast<double>(problem_.samples.count) / static_cast<double>(samples.size());
    queries_each_ = static_cast<double>(problem_.queries.count) / static_cast<double>(queries.size());
    std::erase_if(samples, [&](const double* point) { return !problem_.region.holds(point, d_); });
    if (samples.empty()) {
      CandidateTree whole = CandidateTree::whole(problem_);
      whole.candidates[0].without_grid = is_forced(problem_) ? infinity<double> : 0;
      whole.samples_each = samples_each_;
      return whole;
    }
    add_candidate(problem_.region, samples, queries, 0);
    return {tree_, samples_each_};
  }

 private:
  using Candidate = CandidateTree::Candidate;

  void add_candidate(const Box& space, Subsample samples, Subsample queries, int depth) {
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
    Candidate candidate{space, intersection(filled, space),
                        samples_each_ * static_cast<double>(samples.size()),
                        queries_each_ * static_cast<double>(queries.size()), 0};
    const std::size_t index = tree_.size();
    tree_.push_back(candidate);

    const double middle = tight.low[axis] / 2 + tight.high[axis] / 2;
    if (side(axis) <= reach_ || middle <= tight.low[axis] || depth == max_depth) {
      candidate.without_grid = candidate.samples * (costs_.tree_point + candidate.queries * costs_.pair);
      if (is_forced(problem_)) candidate.without_grid *= 1e9;
    } else {
      const auto cut =
          std::ranges::partition(samples, [&](const double* point) { return point[axis] < middle; }).begin();
      Box lower = space;
      Box upper = space;
      lower.high[axis] = upper.low[axis] = middle;
      add_candidate(lower, {samples.begin(), cut}, queries, depth + 1);
      candidate.second = static_cast<int>(tree_.size());
      add_candidate(upper, {cut, samples.end()}, queries, depth + 1);
      candidate.without_grid = tree_[index + 1].without_grid + tree_[candidate.second].without_grid;
    }
    tree_[index] = candidate;
  }

  const GridProblem& problem_;
  const GridCosts& costs_;
  std::int64_t d_;
  double scale_;
  double reach_;
  std::vector<Candidate> tree_;
  double samples_each_ = 1;  ///< samples for each point of the subsample
  double queries_each_ = 1;
};

}  // namespace

CandidateTree CandidateTree::whole(const GridProblem& problem) {
  return {{{problem.region, problem.region, static_cast<double>(problem.samples.count),
            static_cast<double>(problem.queries.count), infinity<double>}}};
}

CandidateTree CandidateTree::by_subsample(const GridProblem& problem, double reach) {
  return CandidateBuilder(problem, reach).build();
}

}  // namespace ogive::detail
