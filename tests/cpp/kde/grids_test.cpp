#include "kde/grid/grid_sum.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "support/backends.hpp"

namespace ogive::test {
namespace {

OGIVE_CONFORMANCE_SUITE(Grids);

using Values = std::vector<double>;

struct Problem {
  int d;
  Values samples;
  Values queries;
  double scale = 1;
  Values weights{};
};

struct Found {
  Values sums;
  Values left_over;
  double error_bound;
};

template <class Distribution>
Values draw(int count, Distribution distribution) {
  std::mt19937_64 random(count);
  Values values(count);
  for (double& value : values) value = distribution(random);
  return values;
}

Values normal(int count, double mean, double deviation) {
  return draw(count, std::normal_distribution(mean, deviation));
}

/// With queries at the first samples and a little way off them.
Problem around(int d, const Values& samples, double scale = 1) {
  Problem problem{d, samples, Values(samples.begin(), samples.begin() + 20 * d), scale};
  const Values shifts = normal(40 * d, 0, 1.5 / scale);
  for (int i = 0; i < 40 * d; ++i) problem.queries.push_back(samples[i] + shifts[i]);
  return problem;
}

std::optional<Found> on_grids(const Queue& queue, const Problem& problem, double error) {
  const detail::Workspace workspace(queue, {});
  const auto samples = workspace.upload(problem.samples);
  const auto queries = workspace.upload(problem.queries);
  const auto weights =
      problem.weights.empty() ? detail::Scratch<double>() : workspace.upload(problem.weights);
  const auto found = sum_on_grids(
      workspace, {samples.data(), samples.size() / problem.d, problem.d, problem.scale, weights.data()},
      {queries.data(), queries.size() / problem.d, problem.d, problem.scale}, error);
  if (!found) return std::nullopt;
  const auto read = [&](const detail::Scratch<double>& values) {
    return values.size() == 0 ? Values() : workspace.download(values.data(), values.size());
  };
  return Found{read(found->sums), read(found->left_over), found->error_bound};
}

Found forced(const Queue& queue, const Problem& problem, double error) {
  detail::backend_of(queue).tuning.kde_method = detail::KdeMethod::grids;
  const std::optional<Found> found = on_grids(queue, problem, error);
  if (!found) throw std::logic_error("grids were not used");
  return *found;
}

/// Over the samples that are not left over.
double exact_sum(const Problem& problem, const double* query, const Values& left_over = {}) {
  long double sum = 0;
  for (std::size_t i = 0; i < problem.samples.size() / problem.d; ++i) {
    long double square = 0;
    for (int j = 0; j < problem.d; ++j) {
      const long double r =
          (static_cast<long double>(problem.samples[i * problem.d + j]) - query[j]) * problem.scale;
      square += r * r;
    }
    const double weight =
        (problem.weights.empty() ? 1 : problem.weights[i]) - (left_over.empty() ? 0 : left_over[i]);
    if (square < 200) sum += weight * std::exp(-square / 2);
  }
  return static_cast<double>(sum);
}

/// Also holds the reported bound to `error`, taking the sums at a few samples for the peak.
Found expect_within_bound(const Queue& queue, const Problem& problem, double error) {
  SCOPED_TRACE(testing::Message() << problem.d << " dimensions, error " << error);
  const Found found = forced(queue, problem, error);
  double peak = 1;
  for (int i = 0; i < 20; ++i) peak = std::max(peak, exact_sum(problem, &problem.samples[i * problem.d]));
  for (std::size_t i = 0; i < found.sums.size(); ++i) {
    EXPECT_NEAR(found.sums[i], exact_sum(problem, &problem.queries[i * problem.d], found.left_over),
                std::min(found.error_bound, error * peak));
  }
  EXPECT_LT(found.error_bound, 8 * error * peak);
  return found;
}

std::int64_t count_left_over(const Found& found) {
  return std::ranges::count_if(found.left_over, [](double weight) { return weight > 0; });
}

TEST_P(Grids, NormalSamplesMeetEachErrorWithNoneLeftOver) {
  for (int d = 1; d <= 3; ++d) {
    for (const double error : {1e-2, 1e-4, 1e-6, 1e-9, 1e-12}) {
      if (d == 3 && error < 1e-9) continue;  // the test of ties has these, on a smaller grid
      EXPECT_TRUE(
          expect_within_bound(queue(), around(d, normal(200 * d, 3, 0.1), 7), error).left_over.empty());
    }
  }
}

// Errors do not average out here, and each sample rounds the same way.
TEST_P(Grids, TiesMeetEachError) {
  for (const double error : {0.5, 1e-2, 1e-3, 1e-5, 1e-7, 1e-10, 1e-12}) {
    for (int d = 1; d <= 3; ++d) {
      const Values queries = draw(40 * d, std::uniform_real_distribution(-5.0 / d / d, 7.0 / d / d));
      expect_within_bound(queue(), {d, Values(d < 3 ? 300 * d : 90, 0.3), queries}, error);
    }
  }
}

TEST_P(Grids, ManyLightSamplesAreNotRoundedAway) {
  Problem problem{1, Values(20000, 0.3), {0.3, 1.0, 2.5}, 1, Values(20000, 1e-15)};
  problem.weights[0] = 1;
  for (const double error : {2e-11, 1e-12}) expect_within_bound(queue(), problem, error);
}

TEST_P(Grids, UnevenWeightsCount) {
  Problem problem = around(2, normal(1000, 0, 3));
  problem.weights = draw(500, [](auto& random) { return std::ldexp(random() % 4, -2 - random() % 40); });
  problem.weights[3] = 1;
  for (const double error : {1e-3, 1e-11}) expect_within_bound(queue(), problem, error);
}

TEST_P(Grids, HeavyTailsKeepToTheCapOnMemory) {
  for (int d = 1; d <= 3; ++d) {
    tuning().grid_bytes = std::size_t{2000} << (4 * d);
    Problem problem = around(d, draw(1500 * d, std::cauchy_distribution(0.0, 1.0)));
    problem.queries.insert(problem.queries.end(), d, -1e9);
    problem.queries.insert(problem.queries.end(), d, 1e9);
    problem.samples.insert(problem.samples.end(), d, 1e9);
    EXPECT_LT(count_left_over(expect_within_bound(queue(), problem, 1e-5)), 500);
  }
}

TEST_P(Grids, ClustersAndOutliersMayBeAnywhere) {
  const Values centres{0, 40, -1e5, 1e12, 1e300, -1.7e308, 1.7e308};
  for (int d = 1; d <= 2; ++d) {
    Values samples = normal(420 * d, 0, 0.5);
    for (std::size_t i = 0; i < samples.size(); ++i) samples[i] += centres[i / d % centres.size()];
    for (const double error : {1e-3, 1e-10})
      EXPECT_EQ(count_left_over(expect_within_bound(queue(), around(d, samples), error)), 0);
  }
}

TEST_P(Grids, SamplesThatTheSubsampleMissesAreLeftOver) {
  Problem problem = around(1, normal(5000, 0, 2));
  problem.samples[1] = problem.queries[1] = 1e15;
  const Found found = expect_within_bound(queue(), problem, 1e-6);
  ASSERT_EQ(count_left_over(found), 1);
  EXPECT_EQ(found.left_over[1], 1);
}

TEST_P(Grids, AThinCurveNeedsNoGridOnItsWholeBox) {
  Values samples;
  for (const double angle : draw(1000, std::uniform_real_distribution(0.0, 6.3)))
    samples.insert(samples.end(), {200 * std::cos(angle), 200 * std::sin(angle)});
  tuning().grid_bytes = std::size_t{4} << 20U;
  EXPECT_EQ(count_left_over(expect_within_bound(queue(), around(2, samples), 1e-4)), 0);
}

TEST_P(Grids, SamplesFarFromAllQueriesAreNotLeftOver) {
  tuning().grid_bytes = std::size_t{1} << 20U;
  Problem problem{2, draw(2000, std::cauchy_distribution(0.0, 2.0)), normal(60, 4, 0.01)};
  EXPECT_TRUE(expect_within_bound(queue(), problem, 1e-7).left_over.empty());
  problem.queries = normal(60, 1e9, 1);
  const Found found = expect_within_bound(queue(), problem, 1e-7);
  EXPECT_TRUE(found.left_over.empty());
  EXPECT_EQ(found.sums, Values(30, 0));
}

TEST_P(Grids, AreChosenOnlyWhereTheyPayAndCanMeetTheError) {
  const Problem large{1, normal(40000, 0, 5), normal(40000, 0, 5)};
  EXPECT_TRUE(on_grids(queue(), large, 1e-4));
  EXPECT_FALSE(on_grids(queue(), large, 1e-16));
  EXPECT_FALSE(on_grids(queue(), around(1, normal(100, 0, 5)), 1e-4));
  tuning().kde_method = detail::KdeMethod::tree;
  EXPECT_FALSE(on_grids(queue(), large, 1e-4));
}

TEST_P(Grids, BitsRepeatWhateverTheThreads) {
  const Problem problem = around(2, normal(20000, 0, 1));
  for (const double error : {1e-4, 1e-12})
    EXPECT_EQ(forced(queue(), problem, error).sums,
              forced(on_cpu() ? cpu_queue(1) : queue(), problem, error).sums);
}

}  // namespace
}  // namespace ogive::test
