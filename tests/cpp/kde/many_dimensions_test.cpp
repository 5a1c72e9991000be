// The product form of the direct sum, on tensor cores too, and whitening by a blocked product.

#include <cmath>

#include "support/backends.hpp"
#include "support/estimates.hpp"

namespace ogive::test {
namespace {

using enum DType;

OGIVE_CONFORMANCE_SUITE(ManyDimensions);

/// Normal points round `clusters` centres, which are the same for every call. Each value is a float32.
std::vector<double> points(int count, int d, Random& random, int clusters = 1, double apart = 0,
                           double deviation = 1) {
  Random fixed(0);
  const std::vector<double> centres = normal(clusters * d, apart, fixed);
  std::vector<double> values = normal(count * d, deviation, random);
  for (int i = 0; i < count * d; ++i) values[i] = static_cast<float>(values[i] + centres[i % (clusters * d)]);
  return values;
}

std::vector<double> log_densities(const Queue& queue, const PlainEstimate& estimate,
                                  const std::vector<double>& queries, DType dtype) {
  detail::backend_of(queue).tuning.least_tensor_terms = 0;
  KdeOptions options = estimate.all_options();
  options.log = true;
  const auto run = [&]<class Real>(Real) {
    const std::vector<Real> samples(estimate.samples.begin(), estimate.samples.end());
    const std::vector<Real> at(queries.begin(), queries.end());
    std::vector<Real> found(queries.size() / estimate.d);
    kde(queue, in_rows(samples, estimate.d), in_rows(at, estimate.d), found, options).wait();
    return std::vector<double>(found.begin(), found.end());
  };
  return dtype == float32 ? run(0.0F) : run(0.0);
}

testing::AssertionResult within_bound(const Queue& queue, const PlainEstimate& estimate,
                                      const std::vector<double>& queries, std::int64_t checked = 24) {
  for (const DType dtype : {float32, float64}) {
    if (auto result =
            estimate.bounds(queries, log_densities(queue, estimate, queries, dtype), dtype, checked);
        !result)
      return result;
  }
  return testing::AssertionSuccess();
}

TEST_P(ManyDimensions, SizesRoundEveryTileWork) {
  Random random(1);
  for (const auto& [d, n, m] : {std::tuple{16, 1, 13},
                                {21, 700, 129},
                                {32, 129, 193},
                                {33, 47, 257},
                                {100, 385, 130},
                                {1024, 50, 128}})
    EXPECT_TRUE(within_bound(queue(), {points(n, d, random), d, {.bandwidth = 0.9}}, points(m, d, random)));
}

TEST_P(ManyDimensions, AnyBandwidthAndOffsetKeepTheBound) {
  Random random(2);
  for (const double bandwidth : {1e-4, 0.1, 5.0, 1e6}) {
    EXPECT_TRUE(within_bound(queue(), {points(300, 40, random, 1, 1e4), 40, {.bandwidth = bandwidth}},
                             points(130, 40, random, 1, 1e4)));
  }
}

TEST_P(ManyDimensions, QueriesThatAreSamplesOrNearlySoKeepTheBound) {
  Random random(3);
  for (const int d : {24, 200}) {
    const PlainEstimate estimate{points(333, d, random), d, {.bandwidth = 0.05}};
    EXPECT_TRUE(within_bound(queue(), estimate, estimate.samples));
    std::vector<double> moved = normal(333 * d, 0.01, random);
    for (std::size_t i = 0; i < moved.size(); ++i)
      moved[i] = static_cast<float>(moved[i] + estimate.samples[i]);
    EXPECT_TRUE(within_bound(queue(), estimate, moved));
  }
}

TEST_P(ManyDimensions, TightClustersFarApartKeepTheBound) {
  Random random(4);
  // With few clusters, so many pairs are close that the tensor cores give up.
  for (const int clusters : {2, 130}) {
    const PlainEstimate estimate{points(520, 48, random, clusters, 300, 0.2), 48, {.bandwidth = 0.7}};
    EXPECT_TRUE(within_bound(queue(), estimate, points(140, 48, random, clusters, 300, 0.2)));
  }
}

TEST_P(ManyDimensions, PairsOfEveryCorrelationKeepTheBound) {
  // Products of one sign add up to the largest sums, and so to the largest truncation.
  constexpr int d = 768;
  Random random(5);
  PlainEstimate estimate{points(64, d, random), d, {.bandwidth = 1}};
  std::vector<double> queries = points(128, d, random);
  for (int i = 0; i < 128 * d; ++i) {
    const int row = i / d;
    const double correlation = row / 127.0;
    queries[i] = static_cast<float>(correlation * estimate.samples[i % (64 * d)] +
                                    std::sqrt(1 - correlation * correlation) * queries[i]);
  }
  EXPECT_TRUE(within_bound(queue(), estimate, queries, 43));
}

TEST_P(ManyDimensions, WeightsOfAnySizeAndLeavingOneOutKeepTheBound) {
  Random random(6);
  PlainEstimate estimate{points(260, 20, random), 20, {.bandwidth = 2, .leave_one_out = true}};
  EXPECT_TRUE(within_bound(queue(), estimate, estimate.samples));
  for (int i = 0; i < 260; ++i)
    estimate.weights.push_back(i % 5 == 0 ? 0 : std::ldexp(1.0, -(i % 7) * (i % 3 == 0 ? 170 : 1)));
  estimate.options.bandwidth = 0.3;
  EXPECT_TRUE(within_bound(queue(), estimate, estimate.samples));
  estimate.options.leave_one_out = false;
  EXPECT_TRUE(within_bound(queue(), estimate, estimate.samples));
}

TEST_P(ManyDimensions, SeveralLaunchesAddUpEvenIfALaterOneGivesUp) {
  Random random(7);
  tuning().launch_terms = 1;
  PlainEstimate estimate{points(2500, 24, random), 24, {.bandwidth = 0.8}};
  std::vector<double> queries = points(128, 24, random);
  EXPECT_TRUE(within_bound(queue(), estimate, queries));
  for (int i = 0; i < 600 * 24; ++i) estimate.samples[1900 * 24 + i] += 64;
  for (int i = 0; i < 64 * 24; ++i) queries[i] += 64;
  for (auto* values : {&estimate.samples, &queries}) {
    for (double& value : *values) value = static_cast<float>(value);
  }
  EXPECT_TRUE(within_bound(queue(), estimate, queries));
}

TEST_P(ManyDimensions, ABadQueryAffectsItselfAloneAndABadSampleIsRefused) {
  Random random(8);
  PlainEstimate estimate{points(200, 32, random), 32, {.bandwidth = 1}};
  std::vector<double> queries = points(128, 32, random);
  queries[32 + 5] = std::nan("");
  queries[2 * 32] = HUGE_VAL;
  estimate.samples[77] = 0x1p100;
  for (const DType dtype : {float32, float64}) {
    const std::vector<double> found = log_densities(queue(), estimate, queries, dtype);
    EXPECT_TRUE(std::isnan(found[1]));
    EXPECT_EQ(found[2], -HUGE_VAL);
    EXPECT_TRUE(estimate.bounds(queries, found, dtype));
  }
  estimate.samples.back() = std::nan("");
  EXPECT_TRUE(refuses("samples: expected finite",
                      [&] { log_densities(queue(), estimate, points(128, 32, random), float32); }));
}

TEST_P(ManyDimensions, AFullCovarianceKeepsTheBoundOverTheWholeSpan) {
  Random random(9);
  for (const int d : {13, 70}) {
    // The condition number is 1,000, and the points follow the diagonal for 1,000 bandwidths.
    std::vector<double> covariance(d * d, 1 - 1e-3 * d);
    for (int j = 0; j < d; ++j) covariance[j * d + j] = 1;
    PlainEstimate estimate{
        points(150, d, random, 1, 0, 0.01), d, {.bandwidth = Bandwidth::from_covariance(covariance)}};
    std::vector<double> queries = points(150, d, random, 1, 0, 0.01);
    for (int i = 0; i < 150 * d; ++i) {
      const int row = i / d;
      for (double* value : {&estimate.samples[i], &queries[i]})
        *value = static_cast<float>(*value + row * 6.5);
    }
    EXPECT_TRUE(within_bound(queue(), estimate, queries, 10));
  }
}

TEST_P(ManyDimensions, ScottsRuleIsAMultipleOfTheWeightedCovariance) {
  constexpr int n = 300;
  constexpr int d = 67;
  Random random(10);
  const std::vector<double> samples = points(n, d, random, 3, 2);
  std::vector<double> weights = normal(n, 1, random);
  long double total = 0;
  long double squares = 0;
  for (double& weight : weights) {
    total += weight = std::abs(weight);
    squares += weight * weight;
  }
  std::vector<long double> mean(d);
  for (int i = 0; i < n * d; ++i) mean[i % d] += weights[i / d] * samples[i] / total;
  const std::vector<double> found =
      choose_bandwidth(queue(), in_rows(samples, d), {.weights = weights}).covariance(d);
  const long double multiple = std::pow(total * total / squares, -2.0L / (d + 4)) / (total - squares / total);
  for (int element = 0; element < d * d; ++element) {
    const auto [j, k] = std::pair(element / d, element % d);
    long double sum = 0;
    for (int i = 0; i < n; ++i)
      sum += weights[i] * (samples[i * d + j] - mean[j]) * (samples[i * d + k] - mean[k]);
    ASSERT_NEAR(found[element], multiple * sum, 1e-13) << j << ", " << k;
  }
}

}  // namespace
}  // namespace ogive::test
