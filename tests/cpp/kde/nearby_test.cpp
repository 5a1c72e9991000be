#include "kde/tree/tree_sum.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/backends.hpp"
#include "support/estimates.hpp"

namespace ogive::test {
namespace {

using detail::KdeMethod;
using Method = std::optional<KdeMethod>;

OGIVE_CONFORMANCE_SUITE(Nearby);

constexpr double nothing = -std::numeric_limits<double>::infinity();
constexpr double scale = 1.25;

struct Sums {
  int d;
  std::vector<double> samples;
  std::vector<double> queries;
  Kernel kernel = Kernel::gaussian;
  double tolerance = 1e-4;
  bool relative = true;
  bool leave_one_out = false;
  std::vector<double> weights{};  ///< each of these three may be empty
  std::vector<std::uint8_t> wanted{};
  std::vector<double> earlier{};

  std::int64_t n() const { return std::ssize(samples) / d; }
  std::int64_t m() const { return std::ssize(queries) / d; }
  std::vector<double> start() const { return earlier.empty() ? std::vector(m(), nothing) : earlier; }
};

template <class Distribution>
std::vector<double> draw(std::int64_t count, Distribution distribution, Random& random) {
  std::vector<double> values(count);
  for (double& value : values) value = distribution(random);
  return values;
}

/// Points round five centres, which are the same for every call.
std::vector<double> clusters(int count, int d, double deviation, Random& random) {
  std::vector<double> points = normal(std::int64_t{count} * d, 1, random);
  for (int i = 0; i < count * d; ++i) points[i] = 0.43 * (i / d % 5) * (i % d + 1) + deviation * points[i];
  return points;
}

std::vector<double> run(const Queue& queue, const Sums& sums, Method method) {
  detail::backend_of(queue).tuning.kde_method = method;
  const detail::Workspace workspace(queue, {});
  const auto samples = workspace.upload(sums.samples);
  const auto queries = workspace.upload(sums.queries);
  const auto weights = sums.weights.empty() ? detail::Scratch<double>() : workspace.upload(sums.weights);
  const auto wanted = sums.wanted.empty() ? detail::Scratch<std::uint8_t>() : workspace.upload(sums.wanted);
  const auto log_sums = workspace.upload(sums.start());
  const detail::WhitenedPoints sources{samples.data(), sums.n(), sums.d, scale, weights.data()};
  const detail::WhitenedPoints targets{queries.data(), sums.m(), sums.d, scale};
  const detail::SumRequest request{sums.kernel, sums.leave_one_out, wanted.data()};
  if (!detail::SampleTree(workspace, sources)
           .add(targets, {request, sums.tolerance, sums.relative}, log_sums.data()))
    detail::add_direct_sums(workspace, sources, targets, request, log_sums.data());
  return workspace.download(log_sums.data(), sums.m());
}

/// A squared distance that overflows float64 gives no term.
long double log_sum_by_definition(const Sums& sums, std::int64_t q, double earlier) {
  std::vector<long double> terms{earlier};
  for (std::int64_t i = 0; i < sums.n(); ++i) {
    long double square = 0;
    for (int j = 0; j < sums.d; ++j) {
      const long double x = sums.samples[i * sums.d + j];
      square += (x - sums.queries[q * sums.d + j]) * (x - sums.queries[q * sums.d + j]) * scale * scale;
    }
    if ((sums.leave_one_out && i == q) || square > std::numeric_limits<double>::max()) continue;
    terms.push_back(log_profile(sums.kernel, square) +
                    (sums.weights.empty() ? 0 : std::log(sums.weights[i])));
  }
  const long double top = std::ranges::max(terms);
  if (top == nothing) return top;
  long double sum = 0;
  for (const long double term : terms) sum += std::exp(static_cast<double>(term - top));
  return top + std::log(sum);
}

/// Checks up to 40 of the queries.
testing::AssertionResult within_tolerance(const Queue& queue, const Sums& sums,
                                          const std::vector<Method>& methods = {KdeMethod::tree}) {
  const std::vector<double> start = sums.start();
  // The sums at some samples stand in for the peak, which is no lower.
  long double peak = sums.relative ? nothing : 0;
  Sums at_samples = sums;
  at_samples.queries = sums.samples;
  at_samples.leave_one_out = false;
  for (std::int64_t i = 0; !sums.relative && i < sums.n(); i += sums.n() / 20 + 1)
    peak = std::max(peak, log_sum_by_definition(at_samples, i, nothing));
  for (const Method& method : methods) {
    const std::vector<double> found = run(queue, sums, method);
    for (std::int64_t q = 0; q < sums.m(); q += sums.m() / 40 + 1) {
      const bool wanted = sums.wanted.empty() || sums.wanted[q] != 0;
      const long double expected = wanted ? log_sum_by_definition(sums, q, start[q]) : start[q];
      if (found[q] == expected) continue;
      const long double unit = std::max(expected, peak);
      const long double error = std::abs(std::exp(found[q] - unit) - std::exp(expected - unit));
      const bool rounded = std::abs(found[q] / expected - 1) < 1e-14;
      if (wanted && found[q] >= start[q] &&
          (rounded || error <= sums.tolerance + 1e-12 * (1 - std::min(unit, 0.0L))))
        continue;
      return testing::AssertionFailure()
             << "query " << q << " has " << found[q] << " for " << expected << ", off by " << error << " ("
             << sums.n() << " samples, d = " << sums.d << ", kernel " << static_cast<int>(sums.kernel)
             << ", tolerance " << sums.tolerance << ", relative " << sums.relative << ", method "
             << testing::PrintToString(method) << ")";
    }
  }
  return testing::AssertionSuccess();
}

/// With each kernel and both kinds of error, and the tolerances in turn.
testing::AssertionResult holds_for_every_kernel(const Queue& queue, Sums sums,
                                                const std::vector<Method>& methods = {KdeMethod::tree}) {
  int turn = sums.d;
  for (const Kernel kernel : all_kernels) {
    for (const bool relative : {true, false}) {
      sums.kernel = kernel;
      sums.relative = relative;
      sums.tolerance = std::array{1e-2, 1e-8, 1e-3, 1e-6, 1e-4}[turn++ % 5];
      if (auto result = within_tolerance(queue, sums, methods); !result) return result;
    }
  }
  return testing::AssertionSuccess();
}

std::vector<Method> both() {
  return {KdeMethod::direct, KdeMethod::tree};
}

TEST_P(Nearby, MeetsTheToleranceOnHeavyTailsInAnyDimension) {
  Random random(1);
  for (int d = 1; d <= 6; ++d) {
    const std::cauchy_distribution cauchy(0.0, 0.3 / d);
    EXPECT_TRUE(
        holds_for_every_kernel(queue(), {d, draw(531 * d, cauchy, random), draw(17 * d, cauchy, random)}));
  }
}

TEST_P(Nearby, MeetsTheToleranceWhereWholeNodesAreSettled) {
  Random random(2);
  for (const int d : {1, 2}) {
    Sums sums{d, normal(3001 * d, 0.2, random), normal(9 * d, 0.7, random)};
    if (d == 1) sums.weights = draw(sums.n(), std::uniform_real_distribution(), random);
    EXPECT_TRUE(holds_for_every_kernel(queue(), sums));
  }
}

TEST_P(Nearby, ProxiesMeetTheToleranceAmongDenseQueries) {
  Random random(10);
  for (const int d : {1, 2, 3}) {
    // Skewed samples, some of them tied, so that no moment vanishes.
    Sums sums{d, draw(2500 * d, std::exponential_distribution(1.0 * d), random),
              normal(300 * d, 0.5, random)};
    for (int i = 0; i < 500 * d; ++i) sums.samples[i] = std::round(4 * sums.samples[i]) / 4;
    if (d == 2) sums.weights = draw(sums.n(), std::uniform_real_distribution(), random);
    EXPECT_TRUE(holds_for_every_kernel(queue(), sums));
  }
}

TEST_P(Nearby, MeetsTheToleranceOnTightClustersFarFromZero) {
  Random random(3);
  for (const auto& [d, deviation] : {std::pair{1, 1e-3}, {2, 0.0}, {3, 1e-5}}) {
    Sums sums{d, clusters(700, d, deviation, random), clusters(15, d, 0.4, random)};
    for (double& x : sums.samples) x += 1e9;
    for (double& x : sums.queries) x += 1e9;
    EXPECT_TRUE(holds_for_every_kernel(queue(), sums));
  }
}

TEST_P(Nearby, FarQueriesKeepTheirRelativeError) {
  Random random(4);
  Sums sums{2, normal(2 * 400, 1, random), {}};
  for (const double far : {30.0, -5e3, 1e6, -1e12, 1e100, -1e300}) {
    sums.samples.insert(sums.samples.end(), {far, far});
    sums.queries.insert(sums.queries.end(), {far, far, far, 0.5, -far, far / 3});
  }
  EXPECT_TRUE(holds_for_every_kernel(queue(), sums));
}

TEST_P(Nearby, ALightSampleCountsWhereNoHeavyOneReaches) {
  Sums sums{1, std::vector(200, 1.0), {-0.5, 0.1, 0.7, -3000}};
  sums.weights.assign(200, 1);
  sums.samples[77] = 0;
  sums.weights[77] = 0x1p-900;
  EXPECT_TRUE(holds_for_every_kernel(queue(), sums, both()));
}

TEST_P(Nearby, AddsToWantedQueriesOnlyWithZeroAndUnevenWeights) {
  Random random(5);
  Sums sums{2, normal(2 * 1100, 2, random), normal(2 * 600, 3, random)};
  for (std::int64_t i = 0; i < sums.n(); ++i)
    sums.weights.push_back(
        random() % 3 != 0 ? 0 : std::ldexp(1.0, -static_cast<int>(random() % (i % 2 == 0 ? 4 : 900))));
  for (std::int64_t q = 0; q < sums.m(); ++q) {
    sums.wanted.push_back(random() % 3 == 0 ? 1 : 0);
    sums.earlier.push_back(std::array{nothing, -5000.0, -3.0, 9.0}[random() % 4]);
  }
  EXPECT_TRUE(holds_for_every_kernel(queue(), sums, both()));
}

TEST_P(Nearby, NoWeightOrNoWantedQueryChangesNothing) {
  Sums sums{.d = 1, .samples = {0, 1}, .queries = {0, 1}, .weights = {0, 0}, .earlier = {nothing, 2}};
  EXPECT_EQ(run(queue(), sums, {}), sums.earlier);
  sums.weights = {};
  sums.wanted = {0, 0};
  EXPECT_EQ(run(queue(), sums, {}), sums.earlier);
}

TEST_P(Nearby, LeavesOutEachQuerysOwnSample) {
  Random random(6);
  for (const bool tied : {false, true}) {
    Sums sums{2, tied ? clusters(333, 2, 0, random) : draw(2 * 333, std::cauchy_distribution(), random), {}};
    sums.queries = sums.samples;
    sums.leave_one_out = true;
    // The first sample outweighs all the others.
    for (std::int64_t i = 0; i < sums.n(); ++i) {
      sums.weights.push_back(i == 0 ? 1 : i % 4 == 1 ? 0 : tied ? 1e-30 : 0.5);
      sums.wanted.push_back(i % 7 != 3 ? 1 : 0);
    }
    EXPECT_TRUE(holds_for_every_kernel(queue(), sums, both()));
  }
}

TEST_P(Nearby, WalksThatPauseOftenMeetTheTolerance) {
  Random random(11);
  tuning().launch_terms = 1 << 22;  // a few dozen nodes and terms for a walk in each launch
  // Few queries walk alone, and many dense ones in tiles.
  for (const int queries : {9, 1500}) {
    Sums sums{2, normal(2 * 2000, 1, random), normal(2 * queries, 1, random)};
    for (const bool relative : {true, false}) {
      sums.relative = relative;
      EXPECT_TRUE(within_tolerance(queue(), sums, {KdeMethod::tree, std::nullopt}));
    }
  }
}

TEST_P(Nearby, SizesRoundEveryLeafAndTileWork) {
  Random random(7);
  for (const int n : {1, 2, 63, 64, 65, 127, 129, 512, 513, 2049, 4500}) {
    Sums sums{1, normal(n, n, random), {}};
    sums.queries = sums.samples;
    sums.leave_one_out = true;
    // A sample's nearest neighbour is nearly all of its sum, so a lost one shows.
    EXPECT_TRUE(within_tolerance(queue(), sums, n < 1000 ? both() : std::vector<Method>{KdeMethod::tree}));
  }
}

TEST_P(Nearby, ManyTiesLeftOutOneByOneGiveTheirCount) {
  const std::vector ties(20001, 0.3);
  for (const double found :
       run(queue(), {.d = 1, .samples = ties, .queries = ties, .tolerance = 1e-6, .leave_one_out = true},
           KdeMethod::tree))
    ASSERT_NEAR(found, std::log(20000), 1e-12);
}

TEST_P(Nearby, ChoosesTheTreeOnlyWhereItSkipsSamples) {
  if (!on_cpu()) GTEST_SKIP() << "a tree pays only for larger inputs on other devices";
  Random random(8);
  const auto chosen = [&](const Sums& sums, KdeMethod method) {
    return run(queue(), sums, {}) == run(queue(), sums, method);
  };
  EXPECT_TRUE(chosen({2, normal(2 * 3000, 30, random), normal(2 * 3000, 30, random)}, KdeMethod::tree));
  EXPECT_TRUE(chosen({2, normal(2 * 3000, 30, random), normal(2 * 20, 30, random)}, KdeMethod::direct));
  EXPECT_TRUE(chosen({8, normal(8 * 2000, 1, random), normal(8 * 3000, 1, random)}, KdeMethod::direct));
}

TEST_P(Nearby, RepeatsBitForBitOnAnyNumberOfThreads) {
  Random random(9);
  const std::cauchy_distribution cauchy(0.0, 5.0);
  const Sums sums{2, draw(2 * 2500, cauchy, random), draw(2 * 1500, cauchy, random)};
  for (const Method& method : {Method{}, Method{KdeMethod::tree}}) {
    EXPECT_EQ(run(queue(), sums, method), run(on_cpu() ? cpu_queue(1) : queue(), sums, method));
    EXPECT_TRUE(within_tolerance(queue(), sums, {method}));
  }
}

}  // namespace
}  // namespace ogive::test
