#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "ogive/kde_statistics.hpp"
#include "support/arrays.hpp"
#include "support/backends.hpp"

namespace ogive::test {
namespace {

OGIVE_CONFORMANCE_SUITE(Spreads);
OGIVE_CONFORMANCE_SUITE(BandwidthRules);
OGIVE_CONFORMANCE_SUITE(Masses);

using Values = std::vector<long double>;
using Doubles = std::vector<double>;
using enum BandwidthRule;

constexpr long double pi = std::numbers::pi_v<long double>;
constexpr long double root_two = std::numbers::sqrt2_v<long double>;
constexpr double inf = std::numeric_limits<double>::infinity();
/// What a covariance may be off by, where a block of rows is summed in one lane.
constexpr double rounding = 3e-15;

template <class Make>
Doubles table(std::int64_t count, Make make) {
  Doubles values(count);
  for (std::int64_t i = 0; i < count; ++i) values[i] = make(i);
  return values;
}

Doubles normal(std::int64_t count, unsigned seed = 1) {
  Random random(seed);
  std::normal_distribution<double> draw;
  return table(count, [&](std::int64_t) { return draw(random); });
}

Doubles uneven(std::int64_t count, double spread = 1) {
  return table(count, [&, z = normal(count, 2)](std::int64_t i) { return std::exp(spread * z[i]); });
}

ArrayView rows(const Doubles& values, std::int64_t d) {
  return ArrayView(values.data(), {std::ssize(values) / d, d}, Device{});
}

/// From the differences of all pairs, so with no mean and nothing to cancel.
Values covariance_by_pairs(const Column& x, std::int64_t d, const Doubles& weights) {
  Values sums(d * d);
  Values values(x.size());
  for (std::int64_t i = 0; i < x.size(); ++i) values[i] = x.value(i);
  long double total = 0;
  for (std::int64_t a = 0; a < x.size() / d; ++a) {
    for (std::int64_t b = 0; b < a; ++b) {
      const long double weight = weights.empty() ? 1 : 1.0L * weights[a] * weights[b];
      const auto apart = [&](std::int64_t j) { return values[a * d + j] - values[b * d + j]; };
      for (std::int64_t i = 0; i < d * d; ++i) sums[i] += weight * apart(i / d) * apart(i % d);
      total += 2 * weight;
    }
  }
  for (long double& sum : sums) sum /= total;
  return sums;
}

/// The largest error in the covariance, over the deviations of its two axes.
long double covariance_error(const Queue& queue, const Column& x, std::int64_t d, const Doubles& weights = {},
                             Placement placement = {}) {
  const Placed samples(queue, x, placement);
  const auto given = weights.empty() ? std::nullopt : std::optional<ArrayView>(weights);
  const Doubles factor = sample_spread(queue, samples.rows_of(d), given).covariance.factor(d);
  const Values expected = covariance_by_pairs(x, d, weights);
  long double worst = 0;
  for (std::int64_t j = 0; j < d; ++j) {
    for (std::int64_t k = 0; k < d; ++k) {
      long double error = -expected[j * d + k];
      for (std::int64_t i = 0; i < d; ++i) error += 1.0L * factor[j * d + i] * factor[k * d + i];
      worst = std::max(worst, std::abs(error) / std::sqrt(expected[j * d + j] * expected[k * d + k]));
    }
  }
  return worst;
}

Column scaled(DType dtype, const Doubles& values, long double scale = 1, long double offset = 0) {
  Column column{dtype};
  for (const double value : values) column.add(value * scale + offset);
  return column;
}

testing::AssertionResult singular(const Queue& queue, const ArrayView& samples, const std::string& cause,
                                  const std::optional<ArrayView>& weights = {}) {
  const std::string message = error_of([&] { sample_spread(queue, samples, weights); });
  const auto has = [&](const std::string& word) { return message.find(word) != std::string::npos; };
  return testing::AssertionResult(message.starts_with("samples:") && has("singular") && has(cause))
         << message;
}

double chosen(const Queue& queue, const Doubles& samples, const KdeOptions& options) {
  return choose_bandwidth(queue, samples, options).deviations(1)[0];
}

/// The integral of the square of a derivative of the Gaussian estimate, over all pairs.
long double roughness(const Doubles& x, const Doubles& weights, int order, long double bandwidth) {
  const long double width = root_two * bandwidth;
  long double sum = 0;
  for (std::size_t a = 0; a < x.size(); ++a) {
    for (std::size_t b = 0; b <= a; ++b) {
      const long double z = (x[a] - x[b]) / width;
      long double hermite = 1;
      long double earlier = 0;
      for (int k = 0; k < 2 * order; ++k) earlier = std::exchange(hermite, z * hermite - k * earlier);
      sum += (a == b ? 1 : 2) * weights[a] * weights[b] * hermite * std::exp(static_cast<double>(-z * z / 2));
    }
  }
  const long double total = std::reduce(weights.begin(), weights.end());
  return std::abs(sum) / (total * total * std::sqrt(2 * pi) * std::pow(width, 2 * order + 1));
}

/// The right-hand side of Botev, Grotowski and Kroese's equation, as a deviation.
long double plug_in(const Doubles& x, const Doubles& weights, long double bandwidth) {
  const long double n = std::pow(std::reduce(weights.begin(), weights.end()), 2) /
                        std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.0L);
  for (int l = 6; l >= 2; --l) {
    const long double odd_product = std::tgamma(2 * l + 1) / (std::exp2(l) * std::tgamma(l + 1));
    const long double variance = (1 + std::exp2(-l - 0.5L)) / 3 * odd_product /
                                 (n * std::sqrt(pi / 2) * roughness(x, weights, l + 1, bandwidth));
    bandwidth = std::pow(variance, 1.0L / (3 + 2 * l));
  }
  return std::pow(2 * n * std::sqrt(pi) * roughness(x, weights, 2, bandwidth), -0.2L);
}

/// The weighted sum of leave-one-out log densities, less a constant, with any mirror at zero.
double likelihood(const Doubles& x, const Doubles& weights, double bandwidth, const KdeOptions& options) {
  const auto kernel = [&](double apart) {
    const double square = apart * apart / (bandwidth * bandwidth);
    return options.kernel == Kernel::gaussian ? std::exp(-square / 2) : std::max(1 - square / 5, 0.0);
  };
  double total = 0;
  for (std::size_t a = 0; a < x.size(); ++a) {
    double sum = 0;
    for (std::size_t b = 0; b < x.size(); ++b) {
      if (b != a)
        sum += weights[b] * (kernel(x[a] - x[b]) + (options.bounds.empty() ? 0 : kernel(x[a] + x[b])));
    }
    if (weights[a] > 0) total += weights[a] * std::log(sum / bandwidth);
  }
  return total;
}

TEST(Bandwidth, GivesItsDeviationsFactorAndCovariance) {
  EXPECT_EQ(Bandwidth().rule(), scott);
  EXPECT_EQ(Bandwidth(2.0).covariance(2), (Doubles{4, 0, 0, 4}));
  EXPECT_EQ(Bandwidth::per_axis({2, 3}).factor(2), (Doubles{2, 0, 0, 3}));
  EXPECT_TRUE(Bandwidth::from_covariance({4, 0, 0, 9}).diagonal());
  const Bandwidth full = Bandwidth::from_covariance({4, 6, 6, 25});
  EXPECT_FALSE(full.diagonal() || full.rule());
  EXPECT_EQ(full.factor(2), (Doubles{2, 0, 3, 4}));
  EXPECT_EQ(full.deviations(2), (Doubles{2, 5}));
  EXPECT_EQ(full.covariance(2), (Doubles{4, 6, 6, 25}));
  for (const double deviation : {1e200, 1e-160, 1e-200}) {
    const Bandwidth extreme = Bandwidth::per_axis({1, deviation});
    EXPECT_EQ(extreme.factor(2), (Doubles{1, 0, 0, deviation}));
    EXPECT_TRUE(refuses("bandwidth: expected a covariance within the range", [&] { extreme.covariance(2); }));
  }
  EXPECT_EQ(Bandwidth::from_factor({0x2p900, 0, 0x3p900, 0x4p900}).deviations(2),
            (Doubles{0x2p900, 0x5p900}));
}

TEST(Bandwidth, RefusesWhatIsNoCovariance) {
  for (const double bad : {0.0, -1.0, inf, std::nan("")}) {
    EXPECT_TRUE(refuses("bandwidth: expected a positive", [&] { return Bandwidth(bad); }));
    EXPECT_TRUE(refuses("bandwidth: expected a positive", [&] { Bandwidth::per_axis({1, bad}); }));
  }
  const auto matrix_is_not = [](const std::string& expected, const Doubles& matrix) {
    return refuses("bandwidth: expected a " + expected, [&] { Bandwidth::from_covariance(matrix); });
  };
  EXPECT_TRUE(matrix_is_not("square", {1, 0, 1}));
  EXPECT_TRUE(matrix_is_not("finite", {1, 0, 0, inf}));
  EXPECT_TRUE(matrix_is_not("symmetric", {1, 0.5, 0, 1}));
  EXPECT_TRUE(matrix_is_not("positive definite", {1, 3, 3, 9}));
  EXPECT_TRUE(refuses("bandwidth: expected a lower", [] { Bandwidth::from_factor({1, 1, 0, 1}); }));
  EXPECT_TRUE(refuses("bandwidth: expected a number", [] { Bandwidth::per_axis({}); }));
  EXPECT_TRUE(refuses("bandwidth: expected numbers", [] { Bandwidth(scott).factor(1); }));
  EXPECT_TRUE(refuses("bandwidth: expected one for 3", [] { Bandwidth::per_axis({1, 2}).deviations(3); }));
}

TEST_P(Spreads, ReadEveryTypeAndLayout) {
  const Doubles values =
      table(3 * 131, [z = normal(3 * 131)](std::int64_t i) { return std::abs(z[i]) * 20; });
  for (const DType dtype : kde_dtypes())
    EXPECT_LT(covariance_error(queue(), scaled(dtype, values), 3), rounding);
  for (const Placement& placement : odd_placements()) {
    EXPECT_LT(covariance_error(queue(), scaled(DType::float64, values), 3, uneven(131), placement), rounding)
        << describe(placement);
  }
  for (const std::int64_t d : {1, 4, 17})
    EXPECT_LT(covariance_error(queue(), scaled(DType::float64, normal(d * 70)), d), rounding) << d;
}

TEST_P(Spreads, HoldAtAnyOffsetAndScale) {
  const Doubles values = normal(200);
  for (const Column& x :
       {scaled(DType::float64, values, 1, 0x1p44L), scaled(DType::time64, values, 5, 1.7e18L),
        scaled(DType::uint64, values, 5, 1.8e19L), scaled(DType::float64, values, 1e-200L),
        scaled(DType::float64, values, 1e-155L), scaled(DType::float64, values, 1e200L, 1e210L),
        scaled(DType::float32, values, 1e37L)}) {
    EXPECT_LT(covariance_error(queue(), x, 2), rounding) << x.value(0);
    EXPECT_LT(covariance_error(queue(), x, 2, uneven(100)), rounding) << x.value(0);
  }
}

TEST_P(Spreads, HoldWithOutliersAndUnevenWeights) {
  Doubles values = normal(200);
  const auto error = [&](const Doubles& weights) {
    return covariance_error(queue(), scaled(DType::float64, values), 2, weights);
  };
  EXPECT_LT(error(uneven(100, 10)), rounding);
  EXPECT_LT(error(table(100, [](std::int64_t i) { return i == 7 ? 1e100 : 1e-100; })), rounding);
  values[0] = 1e250;
  EXPECT_LT(error({}), rounding);
  std::fill_n(values.begin(), 150, 1e250);
  EXPECT_LT(error(table(100, [](std::int64_t i) { return i < 75 ? 0 : 1; })), rounding);
}

TEST_P(Spreads, KeepTheirDigitsOverManyChunksWhateverTheThreads) {
  constexpr std::int64_t n = 300'001;
  const Doubles values = table(n, [](std::int64_t i) { return 0x1p44 + static_cast<double>(i); });
  const Spread spread = sample_spread(queue(), values);
  EXPECT_NEAR(spread.covariance.covariance(1)[0] / (n * (n + 1.0) / 12), 1, 1e-15);
  EXPECT_EQ(spread.effective_samples, n);
  const Doubles noisy = normal(n);
  EXPECT_EQ(sample_spread(queue(), noisy).covariance.factor(1),
            sample_spread(on_cpu() ? cpu_queue(1) : queue(), noisy).covariance.factor(1));
}

TEST_P(Spreads, RefuseSingularSamplesAndSayWhy) {
  EXPECT_TRUE(singular(queue(), Doubles{1}, "at least two"));
  EXPECT_TRUE(singular(queue(), Doubles{1, 2, 3}, "positive weight", Doubles{0, 1, 0}));
  EXPECT_TRUE(singular(queue(), rows(Doubles(400'000), 200'000), "transposed"));
  EXPECT_TRUE(singular(queue(), rows(Doubles{1, 0.1, 2, 0.1, 4, 0.1}, 2), "axis 1 constant"));
  for (const double value : {0.0, 0.1})
    EXPECT_TRUE(singular(queue(), Doubles{7, 8, 9, value, value}, "constant", Doubles{0, 0, 0, 0.3, 0.7}));
  for (std::int64_t n = 4; n < 24; ++n) {
    Doubles line;
    for (const double t : normal(n)) line.insert(line.end(), {t + 100, 0.3 * t + 1});
    for (const DType dtype : {DType::float64, DType::float32})
      EXPECT_TRUE(singular(queue(), Placed(queue(), scaled(dtype, line)).rows_of(2), "collinear")) << n;
  }
}

TEST_P(Spreads, TellCloseCorrelationFromCollinearity) {
  const Doubles z = normal(200);
  Doubles close;
  Doubles flat;
  for (std::size_t i = 0; i < z.size(); i += 2) {
    close.insert(close.end(), {z[i], z[i] + 1e-4 * z[i + 1]});
    flat.insert(flat.end(), {z[i], z[i] + 1e-4 * z[i + 1], z[i + 1]});
  }
  for (const DType dtype : {DType::float64, DType::float32})
    EXPECT_LT(covariance_error(queue(), scaled(dtype, close), 2), rounding);
  EXPECT_TRUE(singular(queue(), rows(flat, 3), "axis 2 is collinear"));
}

TEST_P(Spreads, RefuseBadSamplesAndWeights) {
  for (const double bad : {inf, std::nan("")}) {
    Doubles values = normal(500);
    values[1] = bad;
    EXPECT_TRUE(refuses("samples: expected finite", [&] { sample_spread(queue(), values); }));
    EXPECT_TRUE(refuses("samples: expected finite", [&] { kde_mass(queue(), values, 1, {0, 1}); }));
  }
  const Doubles two{1, 2};
  EXPECT_TRUE(refuses("weights: expected finite", [&] { sample_spread(queue(), two, Doubles{1, -1}); }));
  EXPECT_TRUE(refuses("weights: expected at least", [&] { sample_spread(queue(), two, Doubles{0, 0}); }));
  EXPECT_TRUE(refuses("samples: expected at most 1024",
                      [&] { sample_spread(queue(), ArrayView(two).restrided({2000, 1025}, {0, 0})); }));
}

TEST_P(BandwidthRules, ScottAndSilvermanScaleTheCovarianceByTheEffectiveCount) {
  const Doubles values = normal(15);
  const Doubles weights{1, 2, 0, 3, 4};
  const Values covariance = covariance_by_pairs(scaled(DType::float64, values), 3, weights);
  for (const auto& [rule, count] : {std::pair{scott, 100 / 30.0}, {silverman, 100 / 30.0 * 5 / 4}}) {
    const Doubles found =
        choose_bandwidth(queue(), rows(values, 3), {.bandwidth = rule, .weights = weights}).covariance(3);
    for (int i = 0; i < 9; ++i) EXPECT_NEAR(found[i], covariance[i] * std::pow(count, -2 / 7.0), 1e-14);
  }
}

TEST_P(BandwidthRules, NumbersAreOnlyCheckedForTheirDimensions) {
  EXPECT_EQ(chosen(queue(), {1, 1}, {.bandwidth = 3.0}), 3);
  EXPECT_TRUE(refuses("bandwidth: expected one for 1",
                      [&] { chosen(queue(), {1, 2}, {.bandwidth = Bandwidth::per_axis({1, 2})}); }));
}

TEST_P(BandwidthRules, SheatherJonesSolvesItsEquationOnPeaksTailsAndOutliers) {
  const Doubles z = normal(150);
  const Doubles weights = uneven(150, 0.5);
  for (const Doubles& x : {table(150, [&](std::int64_t i) { return z[i] * (i % 2 == 0 ? 1 : 0.01); }),
                           table(150, [&](std::int64_t i) { return std::exp(3 * z[i]); }),
                           table(150, [&](std::int64_t i) { return z[i] + (i == 3 ? 1e9 : 0); }),
                           table(150, [&](std::int64_t i) { return z[i] + (i < 70 ? 1e6 : 0); }),
                           table(150, [&](std::int64_t i) { return std::round(5 * z[i]) + i % 2 * 50; })}) {
    const double found = chosen(queue(), x, {.bandwidth = sheather_jones, .weights = weights});
    EXPECT_NEAR(plug_in(x, weights, found) / found, 1, 0.01) << x[1];
    EXPECT_LT(found, chosen(queue(), x, {.weights = weights}) / 2) << x[1];
  }
}

TEST_P(BandwidthRules, SheatherJonesIsNoWiderThanAnyDensityNeeds) {
  EXPECT_NEAR(chosen(queue(), {0, 1, 2}, {.bandwidth = sheather_jones}),
              3 * std::pow(70 * std::sqrt(pi) * 3, -0.2), 1e-14);
}

TEST_P(BandwidthRules, SheatherJonesCountsTiesOnceOrHidesTheirRounding) {
  const auto wavy = [](std::int64_t i) {
    return std::sin(static_cast<double>(i * i)) + std::sin(3.0 * static_cast<double>(i));
  };
  const Doubles distinct = table(600, wavy);
  const Doubles spiked = table(900, [&](std::int64_t i) { return wavy(i < 600 ? i : i % 2); });
  EXPECT_NEAR(chosen(queue(), spiked, {.bandwidth = sheather_jones}),
              chosen(queue(), distinct, {.bandwidth = sheather_jones}), 2e-3);
  const Doubles rounded = table(900, [&](std::int64_t i) { return std::round(2 * wavy(i)) / 2; });
  EXPECT_NEAR(chosen(queue(), rounded, {.bandwidth = sheather_jones}), 0.5 * 2 / 3, 1e-12);
}

TEST_P(BandwidthRules, FollowUnitsAndIgnoreEqualWeights) {
  const Doubles x = table(150, [w = uneven(150)](std::int64_t i) { return std::round(w[i] * 4096); });
  const Doubles tiny = table(150, [&](std::int64_t i) { return x[i] * 3e-200; });
  const Placed times(queue(), scaled(DType::time64, x, 1, 1.7e18L));
  for (const BandwidthRule rule : {sheather_jones, leave_one_out}) {
    const double plain = chosen(queue(), x, {.bandwidth = rule});
    EXPECT_NEAR(chosen(queue(), tiny, {.bandwidth = rule}) / 3e-200 / plain, 1, 1e-4);
    EXPECT_NEAR(choose_bandwidth(queue(), times.view(), {.bandwidth = rule}).factor(1)[0] / plain, 1, 5e-3);
    EXPECT_NEAR(chosen(queue(), x, {.bandwidth = rule, .weights = Doubles(150, 0.3)}) / plain, 1, 1e-9);
  }
}

TEST_P(BandwidthRules, LeaveOneOutFindsTheLikeliestForItsKernelBoundsAndWeights) {
  Doubles x = table(80, [z = normal(80)](std::int64_t i) { return std::abs(z[i]) + i % 2 * 8; });
  Doubles weights = uneven(80);
  x[5] = 1000;
  weights[5] = 0;
  for (KdeOptions options : {KdeOptions{}, {.kernel = Kernel::epanechnikov}, {.bounds = {{.low = 0}}}}) {
    options.bandwidth = leave_one_out;
    options.weights = weights;
    const double found = chosen(queue(), x, options);
    const double best = likelihood(x, weights, found, options);
    for (const double multiple : {0.1, 0.5, 0.8, 0.98, 1.02, 1.25, 2.0, 10.0})
      EXPECT_GT(best, likelihood(x, weights, found * multiple, options)) << multiple;
    options.log = options.leave_one_out = true;
    options.tolerance = 0.5;
    EXPECT_EQ(chosen(queue(), x, options), found);
  }
}

TEST_P(BandwidthRules, LeaveOneOutScalesAFullCovariance) {
  // Whitened, the corners of any triangle are 2 apart, and exp(-2 / h^2) / h^2 peaks at h^2 = 2.
  const Doubles corners{0, 0, 5, 1, 2, 3};
  const Doubles found =
      choose_bandwidth(queue(), rows(corners, 2), {.bandwidth = leave_one_out}).covariance(2);
  const Values covariance = covariance_by_pairs(scaled(DType::float64, corners), 2, {});
  for (int i = 0; i < 4; ++i) EXPECT_NEAR(found[i] / covariance[i], 2, 0.01);
}

TEST_P(BandwidthRules, LeaveOneOutStopsWhereAnEstimateBetweenBoundsIsFlat) {
  const Doubles even = table(20, [](std::int64_t i) { return (static_cast<double>(i) + 0.5) / 20; });
  const double found = chosen(queue(), even, {.bandwidth = leave_one_out, .bounds = {{0, 1}}});
  EXPECT_GT(found, 0.3);
  EXPECT_LT(found, 1.2);
}

TEST_P(BandwidthRules, SayWhyTheyHaveNoAnswer) {
  const Doubles tied = table(90, [](std::int64_t i) { return i % 3; });
  EXPECT_TRUE(refuses("bandwidth: expected a maximum of the leave-one-out likelihood, found that it grows",
                      [&] { chosen(queue(), tied, {.bandwidth = leave_one_out}); }));
  EXPECT_TRUE(refuses("bandwidth: expected a maximum of the leave-one-out likelihood, found a sample", [&] {
    chosen(queue(), {0, 1, 1e9},
           {.bandwidth = leave_one_out, .weights = Doubles{1, 1, 1e-30}, .kernel = Kernel::tophat});
  }));
  EXPECT_TRUE(refuses("bandwidth: expected one dimension",
                      [&] { choose_bandwidth(queue(), rows(tied, 2), {.bandwidth = sheather_jones}); }));
}

TEST_P(Masses, KeepTheirDigitsInTailsAndShortIntervals) {
  const Doubles x = normal(5000);
  const Doubles weights = uneven(5000);
  for (const auto [low, high] :
       {Interval{-1, 0.5}, {0.2, 0.3}, {12, inf}, {-inf, -12}, {-14, -13}, {10, 10.001}, {1, 1 + 1e-12}}) {
    long double sum = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
      const long double a = (1.0L * low - x[i]) * root_two;
      const long double b = (1.0L * high - x[i]) * root_two;
      const long double inside = b - a < 1e-9 ? std::exp(-a * b) * (high - low) * std::sqrt(8 / pi)
                                 : a > 0      ? std::erfc(a) - std::erfc(b)
                                              : std::erfc(-b) - std::erfc(-a);
      sum += weights[i] * inside / 2;
    }
    const double found = kde_mass(queue(), x, 0.5, {low, high}, weights);
    EXPECT_NEAR(found / sum * std::reduce(weights.begin(), weights.end(), 0.0L), 1, 1e-13) << low;
    EXPECT_EQ(kde_mass(queue(), x, 0.5, {high, low}, weights), -found);
  }
}

TEST_P(Masses, TakeAnyLimitsButNan) {
  const Doubles x = normal(10);
  EXPECT_EQ(kde_mass(queue(), x, 1, {}), 1);
  for (const double limit : {-inf, 0.0, 1e300, inf}) EXPECT_EQ(kde_mass(queue(), x, 1, {limit, limit}), 0);
  const Placed time(queue(), column_of(DType::time64, {0x1p60L + 1}));
  EXPECT_NEAR(kde_mass(queue(), time.view(), 1, {.low = 0x1p60}), 0.8413447460685429, 1e-15);
  EXPECT_TRUE(refuses("between:", [&] { kde_mass(queue(), x, 1, {0, std::nan("")}); }));
  EXPECT_TRUE(refuses("bandwidth:", [&] { kde_mass(queue(), x, 0, {}); }));
  EXPECT_TRUE(refuses("samples: expected one dimension", [&] { kde_mass(queue(), rows(x, 2), 1, {}); }));
}

}  // namespace
}  // namespace ogive::test
