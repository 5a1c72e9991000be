// The KDE as a whole: full covariances, bounds, tolerances and grids.

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numbers>
#include <numeric>

#include "kde/arguments.hpp"
#include "support/arrays.hpp"
#include "support/backends.hpp"

namespace ogive::test {
namespace {

using detail::KdeMethod;
using enum DType;
using Values = std::vector<long double>;

OGIVE_CONFORMANCE_SUITE(Estimates);

struct Case {
  Column samples;
  Column queries;
  std::size_t d;
  KdeOptions options;
  Values weights{};
  Placement placement{};
};

Values values_of(const Column& column) {
  Values values(column.size());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = column.value(i);
  return values;
}

Values evaluate(const Queue& queue, const Case& problem) {
  const auto d = static_cast<std::int64_t>(problem.d);
  const DType result = kde_result_dtype(problem.samples.dtype, problem.queries.dtype);
  const Placed out(queue, poison(result, problem.queries.size() / d), problem.placement);
  KdeOptions options = problem.options;
  if (!problem.weights.empty())
    options.weights = Placed(queue, column_of(float64, problem.weights), problem.placement).view();
  kde(queue, Placed(queue, problem.samples, problem.placement).rows_of(d),
      Placed(queue, problem.queries, problem.placement).rows_of(d), out.view(), options)
      .wait();
  return values_of(out.read());
}

/// Every reflection of a point that up to `depth` bounces along each axis give.
std::vector<Values> images_of(const Values& point, const std::vector<Interval>& bounds, int depth) {
  std::vector<Values> images{point};
  for (std::size_t j = 0; j < bounds.size(); ++j) {
    for (const Values& start : std::vector(images)) {
      for (const int first : {0, 1}) {
        // The image that is seen through these walls in turn is reflected in the farthest one first.
        for (int bounces = 1; bounces <= depth; ++bounces) {
          Values image = start;
          for (int k = bounces - 1; k >= 0; --k)
            image[j] = 2.0L * ((first + k) % 2 == 0 ? bounds[j].low : bounds[j].high) - image[j];
          if (std::isfinite(image[j])) images.push_back(image);
        }
      }
    }
  }
  return images;
}

/// The Gaussian estimate, by solving with the bandwidth's factor for each pair.
std::vector<LogDensity> by_definition(const Case& problem, int depth = 0) {
  const std::size_t d = problem.d;
  const std::vector<double> factor = problem.options.bandwidth.factor(static_cast<std::int64_t>(d));
  const Values samples = values_of(problem.samples);
  const Values queries = values_of(problem.queries);
  const Values weights = problem.weights.empty() ? Values(samples.size() / d, 1) : problem.weights;
  Values penalties;
  for (const long double weight : weights) penalties.push_back(std::log(std::ranges::max(weights) / weight));
  long double log_norm = std::log(std::ranges::max(weights));
  for (std::size_t j = 0; j < d; ++j)
    log_norm -= std::log(factor[j * d + j] * std::sqrt(2 * std::numbers::pi_v<long double>));

  std::vector<LogDensity> densities;
  Values z(d);
  for (std::size_t q = 0; q < queries.size() / d; ++q) {
    const auto counts = [&](std::size_t i) { return !problem.options.leave_one_out || i != q; };
    Values exponents;
    for (const Values& image :
         images_of(Values(&queries[q * d], &queries[q * d] + d), problem.options.bounds, depth)) {
      for (std::size_t i = 0; i < weights.size(); ++i) {
        long double exponent = penalties[i];
        for (std::size_t j = 0; j < d; ++j) {
          z[j] = image[j] - samples[i * d + j];
          for (std::size_t k = 0; k < j; ++k) z[j] -= factor[j * d + k] * z[k];
          z[j] /= factor[j * d + j];
          exponent += z[j] * z[j] / 2;
        }
        if (counts(i)) exponents.push_back(exponent);
      }
    }
    const long double least = std::ranges::min(exponents);
    long double sum = 0;
    long double total = 0;
    for (const long double exponent : exponents)
      sum += exponent - least < 60 ? std::exp(static_cast<double>(least - exponent)) : 0;
    for (std::size_t i = 0; i < weights.size(); ++i) total += counts(i) ? weights[i] : 0;
    densities.push_back({log_norm - least + std::log(sum / total), least});
  }
  return densities;
}

/// The greatest of the densities stands in for the peak, which is no lower.
testing::AssertionResult within_bound(const Values& found, const std::vector<LogDensity>& expected,
                                      const KdeOptions& options, bool single = false) {
  const long double peak = std::exp(std::ranges::max(expected, {}, &LogDensity::value).value);
  for (std::size_t q = 0; q < found.size(); ++q) {
    const auto [value, s] = expected[q];
    const long double bound =
        (single ? 1e-5L : 1e-12L) * (1 + s) + 4 * (single ? FLT_EPSILON : DBL_EPSILON) * std::abs(value);
    const bool close =
        options.log ? std::abs(found[q] - value) <= bound + options.tolerance
                    : found[q] >= 0 && std::abs(found[q] - std::exp(value)) <=
                                           bound * std::exp(value) + options.tolerance * peak + DBL_MIN;
    if (!close) {
      return testing::AssertionFailure()
             << "query " << q << " gave " << found[q] << ", expected log density " << value;
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult within_bound(const Queue& queue, const Case& problem, int depth = 0) {
  return within_bound(evaluate(queue, problem), by_definition(problem, depth), problem.options,
                      kde_result_dtype(problem.samples.dtype, problem.queries.dtype) == float32);
}

/// Unit deviations, every two axes correlated alike, and so a condition number of about d / (1 -
/// correlation).
Bandwidth correlated(std::size_t d, double correlation, double deviation = 1) {
  std::vector<double> covariance(d * d, correlation * deviation * deviation);
  for (std::size_t j = 0; j < d; ++j) covariance[j * d + j] = deviation * deviation;
  return Bandwidth::from_covariance(covariance);
}

/// Points beside the main diagonal, which they follow for `length`.
Column along_diagonal(DType dtype, int n, std::size_t d, long double start, long double length, double beside,
                      std::uint64_t seed) {
  Random random(seed);
  Column points{dtype};
  for (int i = 0; i < n; ++i) {
    for (std::size_t j = 0; j < d; ++j)
      points.add(start + length * i / n + beside * std::uniform_real_distribution(-1.0, 1.0)(random));
  }
  return points;
}

TEST_P(Estimates, AFullCovarianceKeepsTheBoundAtAnyOffsetAndSpan) {
  for (const auto& [dtype, offset] :
       {std::pair{float32, 0.0L}, {float32, 3e4L}, {float64, 0.0L}, {float64, 0x1p44L}}) {
    for (const std::size_t d : {2, 5}) {
      for (const long double length : {3, 1000}) {
        ASSERT_TRUE(within_bound(
            queue(), {along_diagonal(dtype, 100, d, offset, length, 0.05, 1),
                      along_diagonal(dtype, 50, d, offset, length, 0.05, 2),
                      d,
                      {.bandwidth = correlated(d, 1 - 1e-3 * static_cast<double>(d)), .log = true}}))
            << name(dtype) << " " << d << " " << length;
      }
    }
  }
}

TEST_P(Estimates, EachAxisMayHaveItsOwnBandwidthInAnyLayoutAndType) {
  for (const Placement& placement : odd_placements()) {
    ASSERT_TRUE(within_bound(queue(), {along_diagonal(int16, 40, 3, -50, 100, 9, 1),
                                       along_diagonal(float64, 9, 3, -50, 100, 30, 2),
                                       3,
                                       {.bandwidth = Bandwidth::per_axis({3, 70, 1e200}), .log = true},
                                       Values(40, 1e-200L),
                                       placement}));
  }
  // An outlier comes first, and no float64 tells the other samples apart.
  Column times = along_diagonal(int64, 30, 2, 0x1p62L, 100, 5, 3);
  times.bits[0] = times.bits[1] = 0;
  EXPECT_TRUE(within_bound(queue(), {times,
                                     along_diagonal(int64, 9, 2, 0x1p62L, 100, 5, 4),
                                     2,
                                     {.bandwidth = correlated(2, 0.5, 4), .log = true}}));
}

TEST_P(Estimates, AQueryThatIsNotFiniteOrIsOutsideAffectsItselfAlone) {
  for (const double tolerance : {0.0, 1e-6}) {
    Case problem{column_of(float64, {1, 1, 2, 3}),
                 column_of(float64, {NAN, 1, 1, INFINITY, -0.5, 1, 1e308, -1e308, 1, 2}),
                 2,
                 {.bandwidth = correlated(2, 0.5, 0.1), .bounds = {{.low = 0}, {}}, .tolerance = tolerance}};
    const Values found = evaluate(queue(), problem);
    EXPECT_TRUE(std::isnan(found[0]));
    EXPECT_EQ(found[1] + found[2] + found[3], 0);
    problem.queries = column_of(float64, {1, 2, 1, 1});
    EXPECT_TRUE(within_bound({found[4]}, by_definition(problem, 1), problem.options));
  }
}

TEST_P(Estimates, BoundsSumTheMirrorImagesOfTheQuery) {
  Random random(1);
  for (const DType dtype : {float32, float64}) {
    for (const double deviation : {0.01, 0.3, 2.0}) {
      for (const Interval bounds : {Interval{.low = 5}, Interval{.high = 6}, Interval{5, 6}}) {
        Case problem{random_uniform(dtype, 20, 5, 6, random),
                     column_of(dtype, {5, 5.01, 5.5, 5.9, 6}),
                     1,
                     {.bandwidth = deviation, .bounds = {bounds}, .log = true}};
        ASSERT_TRUE(within_bound(queue(), problem, 30)) << deviation;
      }
    }
  }
  Case plane{random_uniform(float64, 24, 0, 1, random),
             {},
             2,
             {.bandwidth = correlated(2, 0.7, 0.2),
              .bounds = {{0, 1}, {.low = 0}},
              .log = true,
              .leave_one_out = true}};
  plane.queries = plane.samples;
  EXPECT_TRUE(within_bound(queue(), plane, 9));
}

TEST_P(Estimates, BoundsThatFloat64CannotHoldAreKeptExactly) {
  constexpr long double start = 0x1p62L + 100;
  Case problem{column_of(int64, {start, start + 40, start + 90}),
               column_of(int64, {start, start + 90}),
               1,
               {.bandwidth = 20, .bounds = {{start, start + 90}}, .log = true}};
  EXPECT_TRUE(within_bound(queue(), problem, 9));
  problem.queries = column_of(int64, {start - 1, start + 91});
  EXPECT_EQ(evaluate(queue(), problem), Values(2, -INFINITY));
  problem.samples.add(start - 1);
  EXPECT_TRUE(refuses("samples: expected values within the bounds", [&] { evaluate(queue(), problem); }));
}

TEST_P(Estimates, TinyWeightsCountWhereNothingElseIsNear) {
  tuning().kde_method = KdeMethod::tree;
  for (const long double query : {0.5, 99.0}) {
    EXPECT_TRUE(within_bound(queue(), {column_of(float64, {0, 1, 100}),
                                       column_of(float64, {query}),
                                       1,
                                       {.bandwidth = 1, .log = true, .tolerance = 1e-6},
                                       {1e200, 1e200, 1e-200}}));
  }
}

TEST_P(Estimates, ABoundedDensityIntegratesToOneWithAnyKernel) {
  const std::vector samples{0.0, 0.1, 0.2, 0.95, 0.7, 0.5, 0.3, 0.0};
  const std::vector<GridAxis> grid(2, {50, 0.01, 0.99});
  std::vector<double> density(2500);
  for (const Kernel kernel : {Kernel::gaussian, Kernel::epanechnikov, Kernel::exponential}) {
    kde_grid(queue(), ArrayView(samples.data(), {4, 2}), grid, density,
             {.bandwidth = correlated(2, -0.6, 0.12),
              .kernel = kernel,
              .bounds = {{0, 1}, {0, 1}},
              .tolerance = 1e-4})
        .wait();
    EXPECT_NEAR(std::reduce(density.begin(), density.end()) / 2500, 1, 2e-3);
  }
}

/// Heavy tails, a far outlier, a tight cluster and ties, all at once.
Column awkward(int n, std::size_t d, std::uint64_t seed) {
  Random random(seed);
  Column points{float64};
  for (int i = 0; i < n; ++i) {
    for (std::size_t j = 0; j < d; ++j) {
      const double x = std::cauchy_distribution()(random);
      points.add(i == 0 ? 1e9 : i % 4 == 1 ? 7 : i % 4 == 2 ? -300 + 1e-3 * std::atan(x) : x);
    }
  }
  return points;
}

TEST_P(Estimates, TheToleranceHoldsUnderEveryMethod) {
  for (const std::size_t d : {1, 2, 3}) {
    Case problem{
        awkward(600, d, d), awkward(60, d, 9), d, {.bandwidth = d == 2 ? correlated(d, 0.8, 2) : 2.0}};
    for (int i = 0; d == 2 && i < 600; ++i) problem.weights.push_back(i % 7);
    const std::vector<LogDensity> expected = by_definition(problem);
    for (const KdeMethod method : {KdeMethod::direct, KdeMethod::tree, KdeMethod::grids}) {
      tuning().kde_method = method;
      for (const auto& [tolerance, log] :
           {std::pair{1e-2, false}, {1e-2, true}, {1e-5, false}, {1e-8, false}, {1e-8, true}}) {
        if (d == 3 && tolerance < 1e-5) continue;
        std::tie(problem.options.tolerance, problem.options.log) = std::pair(tolerance, log);
        ASSERT_TRUE(within_bound(evaluate(queue(), problem), expected, problem.options))
            << d << " " << tolerance << " " << log << " " << static_cast<int>(method);
      }
    }
  }
}

TEST_P(Estimates, TheToleranceHoldsWithBoundsAndWithASampleLeftOut) {
  Random random(2);
  Case problem{random_uniform(float64, 150, 0, 1, random),
               {},
               1,
               {.bandwidth = 0.05, .bounds = {{0, 3}}, .leave_one_out = true}};
  problem.samples.add(2.5);
  problem.queries = problem.samples;
  const std::vector<LogDensity> expected = by_definition(problem, 2);
  for (const KdeMethod method : {KdeMethod::tree, KdeMethod::grids}) {
    tuning().kde_method = method;
    for (const bool log : {false, true}) {
      std::tie(problem.options.tolerance, problem.options.log) = std::pair(1e-5, log);
      ASSERT_TRUE(within_bound(evaluate(queue(), problem), expected, problem.options)) << log;
    }
  }
}

TEST_P(Estimates, AGridIsTheEstimateAtItsPointsHoweverCoarseOrZoomed) {
  tuning().kde_method = KdeMethod::grids;
  Case problem{along_diagonal(float64, 300, 2, 0, 10, 1, 1),
               {},
               2,
               {.bandwidth = correlated(2, 0.5, 0.3), .tolerance = 1e-6}};
  for (const std::vector<GridAxis>& grid :
       {std::vector<GridAxis>{{3, -5, 15}, {5, -5, 15}}, {{7, 5, 5.001}, {1, 5, 5}}}) {
    problem.queries = {float64};
    for (const double x : grid[0].coordinates()) {
      for (const double y : grid[1].coordinates())
        std::ranges::for_each(std::array{x, y}, [&](double v) { problem.queries.add(v); });
    }
    const Placed out(queue(), poison(float64, problem.queries.size() / 2));
    kde_grid(queue(), Placed(queue(), problem.samples).rows_of(2), grid, out.view(), problem.options).wait();
    EXPECT_TRUE(within_bound(values_of(out.read()), by_definition(problem), problem.options));
  }
  const std::vector<GridAxis> covering =
      covering_grid(queue(), std::vector{1.0, 4.0}, {9}, {.bandwidth = 0.5, .bounds = {{.low = 0}}});
  EXPECT_EQ(covering.at(0).coordinates().front(), 0);
  EXPECT_EQ(covering.at(0).coordinates().back(), 5.5);
}

TEST_P(Estimates, TheLikelihoodRuleTriesNoBandwidthThatNeedsTooManyImages) {
  if (!on_cpu()) GTEST_SKIP() << "the search is on the host, and sums thousands of images";
  Random random(1);
  const Placed points(queue(), random_uniform(float64, 12 * 4, 0, 1, random));
  KdeOptions options{.bandwidth = BandwidthRule::leave_one_out, .bounds = std::vector(4, Interval{0, 1})};
  options.bandwidth = choose_bandwidth(queue(), points.rows_of(4), options);
  EXPECT_GT(kde(points.rows_of(4), points.rows_of(4).rows(0, 1), options)[0], 0);
}

TEST_P(Estimates, BadArgumentsAreNamedAndLeaveTheDensityUnchanged) {
  const Placed out(queue(), poison(float64, 2));
  const auto with = [&](const KdeOptions& options, const std::vector<double>& samples = {1, 2}) {
    return [=, &out, this] { kde(queue(), samples, std::vector{1.0, 2.0}, out.view(), options).wait(); };
  };
  const std::vector one_positive{0.0, 3.0};
  const std::vector not_a_number{1.0, double{NAN}};
  EXPECT_TRUE(
      refuses("samples: expected values within the bounds", with({.bandwidth = 1, .bounds = {{0, 1.5}}})));
  EXPECT_TRUE(refuses("samples: expected finite", with({.bandwidth = 1, .tolerance = 0.1}, not_a_number)));
  EXPECT_TRUE(
      refuses("weights: expected finite", with({.bandwidth = 1, .weights = not_a_number, .tolerance = 0.1})));
  EXPECT_TRUE(refuses("bounds: expected a low limit below", with({.bandwidth = 1, .bounds = {{3, 0}}})));
  EXPECT_TRUE(refuses("bounds: expected limits for each of 1", with({.bandwidth = 1, .bounds = {{}, {}}})));
  EXPECT_TRUE(
      refuses("bounds: expected limits that need at most", with({.bandwidth = 1e9, .bounds = {{0, 3}}})));
  EXPECT_TRUE(refuses("tolerance: expected a number from 0", with({.bandwidth = 1, .tolerance = 1})));
  EXPECT_TRUE(refuses("bandwidth: expected one for 1 dimensions", with({.bandwidth = correlated(2, 0.5)})));
  EXPECT_TRUE(
      refuses("queries: expected the 3 samples", with({.bandwidth = 1, .leave_one_out = true}, {1, 2, 3})));
  EXPECT_TRUE(refuses("leave_one_out: expected at least two",
                      with({.bandwidth = 1, .weights = one_positive, .leave_one_out = true})));
  EXPECT_TRUE(refuses("shape: expected at most", [] { detail::grid_size({1 << 20, 1 << 20}); }));
  EXPECT_TRUE(refuses("range: expected finite",
                      [&] { kde_grid(queue(), one_positive, {{2, 1, 0}}, out.view(), {.bandwidth = 1}); }));
  EXPECT_TRUE(same(out.read(), poison(float64, 2)));
}

}  // namespace
}  // namespace ogive::test
