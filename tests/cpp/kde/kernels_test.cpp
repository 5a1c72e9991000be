#include <algorithm>
#include <cmath>
#include <numbers>

#include "support/arrays.hpp"
#include "support/backends.hpp"

namespace ogive::test {
namespace {

OGIVE_CONFORMANCE_SUITE(Kernels);

using Wide = long double;

constexpr Wide pi = std::numbers::pi_v<Wide>;
constexpr std::array reals{DType::float32, DType::float64};
constexpr std::array kernels{Kernel::gaussian,   Kernel::epanechnikov, Kernel::tophat,
                             Kernel::triangular, Kernel::cosine,       Kernel::exponential};

bool compact(Kernel kernel) {
  return kernel != Kernel::gaussian && kernel != Kernel::exponential;
}

Wide log_profile(Kernel kernel, Wide r) {
  if (!compact(kernel)) return kernel == Kernel::gaussian ? -r * r / 2 : -r;
  if (r >= 1) return -INFINITY;
  if (kernel == Kernel::tophat) return 0;
  if (kernel == Kernel::cosine) return std::log(std::cos(pi * r / 2));
  return std::log(kernel == Kernel::triangular ? 1 - r : 1 - r * r);
}

/// The integral of f(r) r^k over positive r.
Wide moment(Kernel kernel, Wide k) {
  switch (kernel) {
    case Kernel::gaussian: return std::pow(2.0L, (k - 1) / 2) * std::tgamma((k + 1) / 2);
    case Kernel::exponential: return std::tgamma(k + 1);
    case Kernel::tophat: return 1 / (k + 1);
    case Kernel::epanechnikov: return 1 / (k + 1) - 1 / (k + 3);
    case Kernel::triangular: return 1 / (k + 1) - 1 / (k + 2);
    default: break;
  }
  Wide sum = 0;
  for (int j = 0; j < 30; j += 2)
    sum += (j % 4 == 0 ? 1 : -1) * std::pow(pi / 2, j) / std::tgamma(j + 1.0L) / (k + j + 1);
  return sum;
}

Wide sphere_area(Wide d) {
  return 2 * std::pow(pi, d / 2) / std::tgamma(d / 2);
}

struct Problem {
  Kernel kernel;
  Column samples;
  Column queries;
  int d = 1;
  double bandwidth = 1;
  std::optional<Column> weights{};
  bool leave_one_out = false;

  Wide weight(std::int64_t i) const { return weights ? weights->value(i) : 1; }
};

Column log_densities(const Queue& queue, const Problem& problem, Placement placement = {}) {
  KdeOptions options{.bandwidth = problem.bandwidth,
                     .kernel = problem.kernel,
                     .log = true,
                     .leave_one_out = problem.leave_one_out};
  if (problem.weights) options.weights = Placed(queue, *problem.weights, placement).view();
  const Placed out(queue, poison(problem.samples.dtype, problem.queries.size() / problem.d));
  kde(queue, Placed(queue, problem.samples, placement).rows_of(problem.d),
      Placed(queue, problem.queries).rows_of(problem.d), out.view(), options)
      .wait();
  return out.read();
}

/// The log density at query q is between these, for a kernel whose width and height are right to within t.
Interval allowed(const Problem& problem, std::int64_t q, Wide t, Wide width, Wide log_height) {
  std::vector<Wide> distances;
  std::vector<Wide> weights;
  Wide total = 0;
  for (std::int64_t i = 0; i < problem.samples.size() / problem.d; ++i) {
    if (problem.leave_one_out && i == q) continue;
    Wide square = 0;
    for (int j = 0; j < problem.d; ++j) {
      const Wide step = problem.queries.value(q * problem.d + j) - problem.samples.value(i * problem.d + j);
      square += step * step;
    }
    total += problem.weight(i);
    if (compact(problem.kernel) && square > 1.1L * width * width) continue;
    distances.push_back(std::sqrt(square) / width);
    weights.push_back(problem.weight(i));
  }
  const auto limit = [&](int sign) -> double {
    std::vector<Wide> terms;
    Wide most = -INFINITY;
    for (std::size_t i = 0; i < weights.size(); ++i) {
      terms.push_back(log_profile(problem.kernel, distances[i] * (1 - sign * t)) +
                      std::log(weights[i] / total));
      most = std::max(most, terms.back());
    }
    if (std::isinf(most)) return -INFINITY;
    Wide sum = 0;
    for (const Wide term : terms) sum += term >= most - 50 ? std::exp(term - most) : 0;
    const Wide value = log_height + most + std::log(sum);
    return static_cast<double>(value + sign * t * (1 + std::abs(value) / 10));
  };
  return {limit(-1), limit(1)};
}

/// Holds up to 20 queries against the definition.
testing::AssertionResult follows_definition(const Queue& queue, const Problem& problem,
                                            Placement placement = {}) {
  const Column found = log_densities(queue, problem, placement);
  const Wide d = problem.d;
  const Wide mass = moment(problem.kernel, d - 1);
  const Wide width = problem.bandwidth * std::sqrt(d * mass / moment(problem.kernel, d + 1));
  const Wide log_height = -std::log(sphere_area(d) * mass) - d * std::log(width);
  for (std::int64_t q = found.size() - 1; q >= 0; q -= found.size() / 20 + 1) {
    const auto [low, high] =
        allowed(problem, q, found.dtype == DType::float32 ? 1e-5L : 1e-12L, width, log_height);
    if (found.value(q) >= low && found.value(q) <= high) continue;
    return testing::AssertionFailure() << "query " << q << " gave " << found.value(q) << ", outside [" << low
                                       << ", " << high << "] (kernel " << static_cast<int>(problem.kernel)
                                       << ", " << name(found.dtype) << ", d = " << problem.d << ")";
  }
  return testing::AssertionSuccess();
}

Problem uniform_problem(Kernel kernel, DType dtype, int n, int m, int d, double bandwidth, double scale = 1) {
  Random random(n + m + d);
  return {kernel, random_uniform(dtype, std::int64_t{n} * d, -scale, scale, random),
          random_uniform(dtype, std::int64_t{m} * d, -scale, scale, random), d, bandwidth * scale};
}

Problem leaving_one_out(Problem problem) {
  problem.queries = problem.samples;
  problem.leave_one_out = true;
  return problem;
}

TEST_P(Kernels, FollowTheirDefinitionsInAnyDimension) {
  for (const Kernel kernel : kernels) {
    for (const DType dtype : reals) {
      ASSERT_TRUE(follows_definition(queue(), uniform_problem(kernel, dtype, 2100, 1, 1, 0.05)));
      ASSERT_TRUE(follows_definition(queue(), uniform_problem(kernel, dtype, 150, 131, 2, 0.06)));
      // About half of these pairs are within a compact kernel's reach.
      for (const int d : {3, 16, 140})
        ASSERT_TRUE(follows_definition(queue(), uniform_problem(kernel, dtype, 70, 5, d, 0.8)));
      for (const double scale : {1e-30, 1e30})
        ASSERT_TRUE(follows_definition(queue(), uniform_problem(kernel, dtype, 30, 5, 2, 0.3, scale)));
    }
  }
}

TEST_P(Kernels, IntegrateToOneWithTheBandwidthAsTheirDeviation) {
  constexpr double bandwidth = 0.7;
  constexpr int points = 3000;
  for (const Kernel kernel : kernels) {
    for (const int d : {1, 2, 3, 6}) {
      const Wide step = (compact(kernel) ? 4 : 16) * Wide{bandwidth} / points;
      Problem problem{
          kernel, column_of(DType::float64, std::vector<Wide>(d)), {DType::float64}, d, bandwidth};
      for (int i = 0; i < points; ++i) {
        for (int j = 0; j < d; ++j) problem.queries.add(j == i % d ? (i + 0.5L) * step : 0);
      }
      const Column found = log_densities(queue(), problem);
      const Wide area = sphere_area(d);
      double mass = 0;
      double variance = 0;
      for (int i = 0; i < points; ++i) {
        const auto r = static_cast<double>((i + 0.5L) * step);
        const auto shell = static_cast<double>(area * std::pow(r, d - 1) * step * std::exp(found.value(i)));
        mass += shell;
        variance += shell * r * r / d;
      }
      const double error = kernel == Kernel::tophat ? 2e-3 : 1e-5;  // the midpoint rule's
      EXPECT_NEAR(mass, 1, error) << "kernel " << static_cast<int>(kernel) << ", d = " << d;
      EXPECT_NEAR(variance, bandwidth * bandwidth, error)
          << "kernel " << static_cast<int>(kernel) << ", d = " << d;
    }
  }
}

TEST_P(Kernels, TakeWeightsOfAnySpread) {
  Random random(1);
  for (const Kernel kernel : kernels) {
    for (const DType dtype : reals) {
      for (const double orders : {2, 1000}) {
        Problem problem = uniform_problem(kernel, dtype, 300, 9, 1, 0.02);
        problem.weights = Column{DType::float64};
        std::uniform_real_distribution order(-orders, orders);
        for (int i = 0; i < 300; ++i) problem.weights->add(i % 7 == 0 ? 0 : std::exp2(order(random)));
        ASSERT_TRUE(follows_definition(queue(), problem));
      }
      // The heavy sample is out of reach, and must not set the scale of the light one.
      ASSERT_TRUE(follows_definition(queue(), {kernel, column_of(dtype, {0, 5000}), column_of(dtype, {0.5L}),
                                               1, 1, column_of(DType::float64, {1e-300L, 1e300L})}));
    }
  }
}

TEST_P(Kernels, AreZeroOnlyOutsideTheirSupportAndNaNOnlyAtNaN) {
  for (const Kernel kernel : kernels) {
    for (const DType dtype : reals) {
      const Wide farthest = kernel == Kernel::gaussian ? 1e15L : dtype == DType::float32 ? 1e30L : 1e270L;
      Problem problem{kernel, column_of(dtype, {0, 1}), column_of(dtype, {0.5L, 4, 1e3L, -1e9L, farthest})};
      ASSERT_TRUE(follows_definition(queue(), problem));
      problem.queries = column_of(dtype, {NAN, 0, INFINITY});
      const Column found = log_densities(queue(), problem);
      EXPECT_TRUE(std::isnan(found.value(0)));
      EXPECT_TRUE(std::isfinite(found.value(1)));
      EXPECT_EQ(found.value(2), -INFINITY);
    }
  }
}

TEST_P(Kernels, ASampleExactlyOnTheRimIsOutside) {
  for (const DType dtype : reals) {
    for (const Wide rim : {1, 3, 7, 10}) {  // in two dimensions a tophat reaches two bandwidths
      const Problem problem{Kernel::tophat, column_of(dtype, {0, 0}), column_of(dtype, {0, rim}), 2,
                            static_cast<double>(rim / 2)};
      EXPECT_EQ(log_densities(queue(), problem).value(0), -INFINITY);
    }
  }
}

TEST_P(Kernels, ReadSamplesInBlocks) {
  Random random(2);
  Problem problem = uniform_problem(Kernel::cosine, DType::float64, 7000, 2, 2, 0.05);
  problem.weights = random_uniform(DType::float32, 7000, 0, 1, random);
  EXPECT_TRUE(follows_definition(queue(), problem, {.on_host = true}));
}

TEST_P(Kernels, LeaveOneOutScoresEachSampleByTheOthers) {
  for (const DType dtype : reals) {
    for (const Kernel kernel : kernels)
      ASSERT_TRUE(
          follows_definition(queue(), leaving_one_out(uniform_problem(kernel, dtype, 131, 0, 2, 0.1))));
    // In these the sample left out would have outweighed the rest by far.
    ASSERT_TRUE(follows_definition(
        queue(), leaving_one_out(uniform_problem(Kernel::gaussian, dtype, 1100, 0, 4, 0.03))));
    ASSERT_TRUE(follows_definition(
        queue(), leaving_one_out(uniform_problem(Kernel::gaussian, dtype, 70, 0, 140, 0.3))));
  }
}

TEST_P(Kernels, LeaveOneOutKeepsTiesAndSurvivesADominantWeight) {
  for (const Kernel kernel : kernels) {
    for (const DType dtype : reals) {
      Problem problem = leaving_one_out({kernel, column_of(dtype, {0, 0, 0.5L, 1, 1, 1, 40}), {dtype}});
      ASSERT_TRUE(follows_definition(queue(), problem));
      problem.weights = column_of(DType::float64, {1, 2, 1e20L, 0, 3, 1, 1});
      ASSERT_TRUE(follows_definition(queue(), problem));
    }
  }
}

TEST_P(Kernels, AFloat64DensityNearItsPeakIsRightToAFewRoundings) {
  const Problem problem = uniform_problem(Kernel::gaussian, DType::float64, 3, 200, 1, 0.8);
  const Column found = log_densities(queue(), problem);
  for (std::int64_t q = 0; q < found.size(); ++q) {
    const Wide width = problem.bandwidth;
    const auto [low, high] = allowed(problem, q, 2e-15L, width, -std::log(std::sqrt(2 * pi) * width));
    ASSERT_TRUE(found.value(q) >= low && found.value(q) <= high) << "query " << q;
  }
}

}  // namespace
}  // namespace ogive::test
