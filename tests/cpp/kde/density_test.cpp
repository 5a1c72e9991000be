// A fitted Density, periods, adaptive factors and batches.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "support/backends.hpp"
#include "support/estimates.hpp"

namespace ogive::test {
namespace {

using detail::KdeMethod;
using enum DType;

OGIVE_CONFORMANCE_SUITE(Densities);

std::vector<double> uniform(std::int64_t count, double low, double high, Random& random) {
  std::vector<double> values(count);
  for (double& value : values) value = static_cast<float>(std::uniform_real_distribution(low, high)(random));
  return values;
}

/// Estimates of samples from 0 to 4, with every option in some of them.
std::vector<PlainEstimate> estimates(int d, Kernel kernel, int n = 60) {
  Random random(d);
  const std::vector<double> samples = uniform(n * d, 0, 4, random);
  const Bandwidth bandwidth =
      d == 1 ? Bandwidth(0.3) : Bandwidth::from_covariance({0.09, -0.04, -0.04, 0.16});
  std::vector<PlainEstimate> all(4, {samples, d, {.bandwidth = bandwidth, .kernel = kernel}});
  all[1].weights = all[2].weights = uniform(n, 0, 2, random);
  all[1].factors = all[3].factors = uniform(n, 0.5, 2, random);
  all[1].options.bounds.resize(d);
  all[1].options.bounds[0].low = 0;
  all[2].options.bounds.resize(d);
  all[2].options.bounds[0] = {0, 4};
  all[3].options.period.resize(d);
  all[3].options.period[0] = 4;
  return all;
}

Density fit(const Queue& queue, const PlainEstimate& estimate) {
  return {queue, in_rows(estimate.samples, estimate.d), estimate.all_options()};
}

std::vector<double> logpdf(const Density& density, const std::vector<double>& queries) {
  const std::int64_t d = density.samples().shape()[1];
  std::vector<double> found(queries.size() / d);
  density.logpdf(in_rows(queries, d), found);
  return found;
}

std::vector<double> cdf(const Density& density, const std::vector<double>& queries) {
  std::vector<double> found(queries.size());
  density.cdf(queries, found);
  return found;
}

TEST_P(Densities, EveryOptionKeepsTheBoundInBothPrecisions) {
  Random random(1);
  for (const int d : {1, 2}) {
    const std::vector<double> queries = uniform(9 * d, 0, 4, random);
    for (const Kernel kernel : all_kernels) {
      for (const PlainEstimate& estimate : estimates(d, kernel)) {
        ASSERT_TRUE(estimate.bounds(queries, logpdf(fit(queue(), estimate), queries), float64));
        const std::vector<float> samples(estimate.samples.begin(), estimate.samples.end());
        const std::vector<float> at(queries.begin(), queries.end());
        std::vector<float> found(9);
        Density(queue(), in_rows(samples, d), estimate.all_options()).logpdf(in_rows(at, d), found);
        ASSERT_TRUE(estimate.bounds(queries, {found.begin(), found.end()}, float32));
      }
    }
  }
}

TEST_P(Densities, TheTreeKeepsTheToleranceWithEveryOption) {
  Random random(2);
  tuning().kde_method = KdeMethod::tree;
  const std::vector<double> queries = uniform(2 * 70, 0, 4, random);
  for (const Kernel kernel : {Kernel::gaussian, Kernel::triangular}) {
    for (PlainEstimate estimate : estimates(2, kernel, 700)) {
      estimate.options.tolerance = 1e-3;
      ASSERT_TRUE(estimate.bounds(queries, logpdf(fit(queue(), estimate), queries), float64, 7));
    }
  }
}

TEST_P(Densities, AnyNumberOfPeriodsMayBeAddedToSamplesAndQueries) {
  const PlainEstimate estimate = estimates(1, Kernel::gaussian)[3];
  PlainEstimate moved = estimate;
  for (std::size_t i = 0; i < moved.samples.size(); ++i)
    moved.samples[i] += 4.0 * static_cast<double>(i * i) - 4000;
  EXPECT_TRUE(estimate.bounds({0, 1.25, 4}, logpdf(fit(queue(), moved), {-4e6, 41.25, 8}), float64));
}

TEST_P(Densities, ARuleMeasuresTheSpreadRoundTheCircle) {
  Random random(3);
  const std::vector<double> line = normal(500, 10, random);
  std::vector<double> angles = line;
  for (double& angle : angles) angle += angle < 0 ? 360 : 0;
  EXPECT_NEAR(choose_bandwidth(queue(), angles, {.period = {360}}).deviations(1)[0],
              choose_bandwidth(queue(), line).deviations(1)[0], 1e-12);
  EXPECT_EQ(covering_grid(queue(), angles, {5}, {.period = {360}})[0].coordinates(),
            (std::vector<double>{0, 90, 180, 270, 360}));
  EXPECT_EQ(covering_grid(queue(), line, {3}, {.period = {360}})[0].coordinates(),
            (std::vector<double>{-180, 0, 180}));
}

TEST_P(Densities, AbramsonsFactorsAreInverseRootsOfThePilotOverTheirGeometricMean) {
  const PlainEstimate pilot = estimates(2, Kernel::gaussian)[2];
  KdeOptions options = pilot.all_options();
  options.adaptive = true;
  std::vector<double> found(60);
  const std::optional<ArrayView> factors =
      Density(queue(), in_rows(pilot.samples, 2), options).options().factors;
  ASSERT_TRUE(factors.has_value());
  queue().copy(factors.value_or(found), found).wait();
  long double mean = 0;
  for (int i = 0; i < 60; ++i) mean += pilot.weights[i] * pilot.at_row(pilot.samples, i).value;
  mean /= std::reduce(pilot.weights.begin(), pilot.weights.end());
  for (int i = 0; i < 60; ++i)
    ASSERT_NEAR(found[i], std::exp((mean - pilot.at_row(pilot.samples, i).value) / 2), 1e-11);
}

TEST_P(Densities, FactorsKeepTheBoundWhereTheirPowersUnderflow) {
  Random random(4);
  const PlainEstimate estimate{
      normal(20 * 600, 1, random), 600, {.bandwidth = 1}, {}, uniform(20, 0.1, 3, random)};
  const std::vector<double> queries = normal(3 * 600, 2, random);
  EXPECT_TRUE(estimate.bounds(queries, logpdf(fit(queue(), estimate), queries), float64));
}

TEST_P(Densities, TheGradientIsTheLimitOfDifferences) {
  for (const Kernel kernel : all_kernels) {
    for (const PlainEstimate& estimate : estimates(2, kernel)) {
      const std::vector<double> queries{0.1, 2, 3.1, 0.7};
      std::vector<double> of_density(4);
      std::vector<double> of_log(4);
      const Density density = fit(queue(), estimate);
      density.gradient(in_rows(queries, 2), of_density);
      density.gradient(in_rows(queries, 2), of_log, true);
      for (int i = 0; i < 4; ++i) {
        const auto moved = [&](long double step) {
          std::vector<long double> point(&queries[i / 2 * 2], &queries[i / 2 * 2] + 2);
          point[i % 2] += step;
          return estimate.at(point).value;
        };
        const long double slope = (moved(1e-6L) - moved(-1e-6L)) / 2e-6L;
        ASSERT_NEAR(of_log[i], slope, 1e-7 * (1 + std::abs(slope))) << static_cast<int>(kernel);
        ASSERT_NEAR(of_density[i], slope * std::exp(moved(0)), 1e-7);
      }
    }
  }
}

TEST_P(Densities, TheGradientOfTheLogIsFiniteInFarTailsAndNaNWhereThereIsNoDensity) {
  std::vector<double> found(3);
  const std::vector<double> samples{0, 1};
  const std::vector<double> weights{1, 1e-310};
  const std::vector<double> queries{-100, 5000, std::nan("")};
  Density(queue(), samples, {.bandwidth = 2, .weights = weights}).gradient(queries, found, true);
  EXPECT_NEAR(found[0], 25, 1e-9);
  EXPECT_NEAR(found[1], -4999 / 4.0, 1e-4);
  EXPECT_TRUE(std::isnan(found[2]));
  const Density compact(queue(), samples, {.bandwidth = 2, .kernel = Kernel::cosine});
  compact.gradient(queries, found, true);
  EXPECT_TRUE(std::isnan(found[0]));
  compact.gradient(queries, found);
  EXPECT_EQ(found[0], 0);
}

TEST_P(Densities, TheCumulativeDistributionIsTheIntegralAndQuantilesInvertIt) {
  for (const Kernel kernel : all_kernels) {
    for (const PlainEstimate& estimate : estimates(1, kernel, 7)) {
      const Density density = fit(queue(), estimate);
      constexpr int steps = 2000;
      long double integral = 0;
      for (int i = 0; i < steps; ++i)
        integral += std::exp(estimate.at({0.5L + 2 * (i + 0.5L) / steps}).value) * 2 / steps;
      const std::vector<double> ends = cdf(density, {0.5, 2.5});
      ASSERT_NEAR(ends[1] - ends[0], integral, kernel == Kernel::tophat ? 1e-3 : 1e-6)
          << static_cast<int>(kernel);
      const std::vector<double> q{0, 1e-9, 0.3, 0.999, 1};
      const std::vector<double> again = cdf(density, density.quantiles(q));
      for (std::size_t i = 0; i < q.size(); ++i)
        ASSERT_NEAR(again[i], q[i], 1e-12) << static_cast<int>(kernel);
    }
  }
}

TEST_P(Densities, OneGaussianKernelHasTheNormalsTailsIntervalAndLevel) {
  const Density density(queue(), std::vector{10.0}, {.bandwidth = 2});
  for (const double z : {-37.0, -8.0, -1.0, 0.3, 6.0})
    EXPECT_NEAR(cdf(density, {10 + 2 * z})[0] / (std::erfc(-z / std::sqrt(2.0L)) / 2), 1, 1e-12) << z;
  EXPECT_NEAR(density.quantiles(std::array{1e-100})[0], 10 - 2 * 21.273453560965322, 1e-9);
  const double mass = std::erf(1 / std::numbers::sqrt2);
  const Interval interval = density.hdi(mass);
  EXPECT_NEAR(interval.low, 8, 1e-3);
  EXPECT_NEAR(interval.high, 12, 1e-3);
  EXPECT_NEAR(density.levels(std::array{mass}, true)[0], logpdf(density, {12})[0], 0.01);
}

TEST_P(Densities, IntervalsFollowPeaksBoundsAndPeriods) {
  const std::vector<Interval> peaks =
      Density(queue(), std::vector{0.0, 100.0}, {.bandwidth = 1}).highest_density_region(0.95);
  ASSERT_EQ(peaks.size(), 2);
  EXPECT_NEAR(peaks[0].low, -1.96, 0.03);
  EXPECT_NEAR(peaks[1].high, 101.96, 0.03);
  const Interval at_bound =
      Density(queue(), std::vector{0.0}, {.bandwidth = 1, .bounds = {{.low = 0}}}).hdi(0.95);
  EXPECT_EQ(at_bound.low, 0);
  EXPECT_NEAR(at_bound.high, 1.959963984540054, 1e-9);
  const Density north(queue(), std::vector{359.0}, {.bandwidth = 1, .period = {360}});
  for (const Interval interval : {north.hdi(0.95), north.highest_density_region(0.95).at(0)}) {
    EXPECT_NEAR(interval.low, 359 - 1.96, 0.03);
    EXPECT_NEAR(interval.high, 359 + 1.96, 0.03);
  }
}

TEST_P(Densities, DrawsFollowTheCumulativeDistribution) {
  constexpr int count = 20000;
  for (const Kernel kernel : all_kernels) {
    for (const PlainEstimate& estimate : estimates(1, kernel, 3)) {
      const Density density = fit(queue(), estimate);
      std::vector<double> draws(count);
      density.sample(5, draws);
      std::vector<double> shares = cdf(density, draws);
      std::ranges::sort(shares);
      // Kolmogorov's statistic, at a level of 1e-5.
      for (int i = 0; i < count; i += 10)
        ASSERT_NEAR(shares[i], (i + 0.5) / count, 2.5 / std::sqrt(count)) << static_cast<int>(kernel);
    }
  }
}

TEST_P(Densities, DrawsHaveTheBandwidthAsTheirCovarianceAndRepeat) {
  constexpr int count = 40000;
  const std::vector<double> covariance{1, 0.5, -0.3, 0.5, 2, 0.2, -0.3, 0.2, 0.7};
  const std::vector<double> origin(3);
  for (const Kernel kernel : all_kernels) {
    const Density density(queue(), in_rows(origin, 3),
                          {.bandwidth = Bandwidth::from_covariance(covariance), .kernel = kernel});
    std::vector<double> draws(3 * count);
    density.sample(1, draws);
    for (int element = 0; element < 9; ++element) {
      double sum = 0;
      for (int i = 0; i < count; ++i) sum += draws[3 * i + element / 3] * draws[3 * i + element % 3];
      ASSERT_NEAR(sum / count, covariance[element], 0.07) << static_cast<int>(kernel);
    }
    std::vector<float> few(6);
    density.sample(1, few);
    EXPECT_EQ(few, std::vector<float>(draws.begin(), draws.begin() + 6));
    density.sample(2, few);
    EXPECT_NE(few[0], static_cast<float>(draws[0]));
  }
}

TEST_P(Densities, ItOwnsItsData) {
  PlainEstimate estimate = estimates(2, Kernel::gaussian)[1];
  const Density density = fit(queue(), estimate);
  const std::vector<double> before = logpdf(density, {1, 2});
  for (auto* values : {&estimate.samples, &estimate.weights, &estimate.factors})
    std::ranges::fill(*values, 1);
  EXPECT_EQ(logpdf(density, {1, 2}), before);
  EXPECT_EQ(logpdf(Density(queue(), density.samples(), density.options()), {1, 2}), before);
}

TEST_P(Densities, APreparedCallRunsOnOtherQueriesWithDirtyScratch) {
  Random random(6);
  std::vector<PlainEstimate> all = estimates(2, Kernel::gaussian);
  all.push_back({uniform(200, 0, 4, random), 2, {.bandwidth = Bandwidth::per_axis({0.004, 0.01})}});
  for (const PlainEstimate& estimate : all) {
    const std::vector<float> samples(estimate.samples.begin(), estimate.samples.end());
    const ArrayView queries = queue().allocate(float32, {5, 2});
    const ArrayView result = queue().allocate(float32, {5});
    const PreparedDensity prepared(Density(queue(), in_rows(samples, 2), estimate.all_options()), queries,
                                   true);
    const std::size_t bytes = prepared.scratch_bytes();
    const ArrayView scratch = queue().allocate(uint8, {static_cast<std::int64_t>(bytes)});
    queue().copy(std::vector<std::uint8_t>(bytes, 0xFF), scratch).wait();
    for (const std::vector<double>& points :
         {uniform(10, 0, 4, random), std::vector(estimate.samples.begin(), estimate.samples.begin() + 10)}) {
      queue().copy(std::vector<float>(points.begin(), points.end()), queries).wait();
      prepared.run(queue(), queries.data(), result.data(), {scratch.data(), bytes});
      std::vector<float> found(5);
      queue().copy(result, found).wait();
      ASSERT_TRUE(estimate.bounds(points, {found.begin(), found.end()}, float32));
    }
    EXPECT_TRUE(refuses("scratch", [&] {
      prepared.run(queue(), queries.data(), result.data(), {scratch.data(), bytes - 1});
    }));
  }
}

TEST_P(Densities, EachDataSetOfABatchHasItsOwnEstimate) {
  Random random(7);
  std::vector<double> samples = normal(3 * 40 * 2, 1, random);
  const std::vector<double> weights = uniform(3 * 40, 0, 1, random);
  const std::vector<double> queries = normal(5 * 2, 1, random);
  const ArrayView batch(samples.data(), {3, 40, 2});
  for (const Bandwidth& bandwidth : {Bandwidth(), Bandwidth(0.4)}) {
    std::vector<double> found(15);
    kde(queue(), batch, in_rows(queries, 2), found, {.bandwidth = bandwidth, .weights = in_rows(weights, 40)})
        .wait();
    for (int set = 0; set < 3; ++set) {
      std::vector<double> alone(5);
      kde(queue(), ArrayView(&samples[set * 80], {40, 2}), in_rows(queries, 2), alone,
          {.bandwidth = bandwidth, .weights = ArrayView(&weights[set * 40], {40})})
          .wait();
      EXPECT_EQ(std::vector(&found[5 * set], &found[5 * set] + 5), alone);
    }
  }
  std::fill_n(&samples[160], 80, 1.0);
  std::vector<double> untouched(15, 7);
  EXPECT_TRUE(
      error_of([&] { kde(queue(), batch, in_rows(queries, 2), untouched); }).ends_with("(in data set 2)"));
  EXPECT_EQ(untouched, std::vector(15, 7.0));
}

TEST_P(Densities, BadArgumentsAreNamed) {
  const std::vector<double> x{0, 1, 2, 4};
  const auto refused = [&](const std::string& name, const KdeOptions& options) {
    return refuses(name + ": ", [&] { Density(queue(), x, options); });
  };
  EXPECT_TRUE(refused("period", {.period = {-1}}));
  EXPECT_TRUE(refused("period", {.period = {1, 1}}));
  EXPECT_TRUE(refused("period", {.bounds = {{0, 4}}, .period = {4}}));
  EXPECT_TRUE(refused("period", {.bandwidth = 1e5, .period = {4}}));
  EXPECT_TRUE(refused("factors", {.factors = x}));
  EXPECT_TRUE(refused("factors", {.factors = ArrayView(x).rows(1, 3)}));
  EXPECT_TRUE(refused("log", {.log = true}));
  const Density plane(queue(), in_rows(x, 2), {.bandwidth = 1});
  EXPECT_TRUE(refuses("samples: expected one dimension", [&] { plane.hdi(0.5); }));
  EXPECT_TRUE(refuses("masses", [&] { plane.levels(std::array{95.0}); }));
  EXPECT_TRUE(refuses("q", [&] { Density(queue(), x).quantiles(std::array{-0.1}); }));
}

}  // namespace
}  // namespace ogive::test
