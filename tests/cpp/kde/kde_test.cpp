#include <cmath>

#include "support/backends.hpp"
#include "support/densities.hpp"

namespace ogive::test {
namespace {

OGIVE_CONFORMANCE_SUITE(Kde);

constexpr std::array reals{DType::float32, DType::float64};

KdeProblem uniform_problem(DType dtype, int n, int m, int d, double bandwidth, double lo = -2,
                           double hi = 2) {
  Random random(n + m + d);
  return {random_uniform(dtype, std::int64_t{n} * d, lo, hi, random),
          random_uniform(dtype, std::int64_t{m} * d, lo, hi, random), d, bandwidth};
}

TEST_P(Kde, MeetsTheBoundInAnyDimension) {
  for (const DType dtype : reals) {
    for (const int d : {1, 2, 3, 4, 7, 16, 33, 64, 129, 300, 1030}) {
      for (const int m : {1, 5, 40})
        ASSERT_TRUE(within_bound(queue(), uniform_problem(dtype, d > 100 ? 70 : 300, m, d, 0.4)));
    }
  }
}

TEST_P(Kde, SizesRoundEveryTileWork) {
  for (const DType dtype : reals) {
    for (const int boundary : {2, 32, 64, 128, 256, 1024, 4096}) {
      for (const int size : {boundary - 1, boundary, boundary + 1}) {
        ASSERT_TRUE(within_bound(queue(), uniform_problem(dtype, size, 3, 1, 0.2), false));
        ASSERT_TRUE(within_bound(queue(), uniform_problem(dtype, 9, size, 2, 1), false));
      }
    }
    ASSERT_TRUE(within_bound(queue(), uniform_problem(dtype, 3000, 150, 3, 0.1)));
    ASSERT_EQ(evaluate(queue(), uniform_problem(dtype, 10, 0, 2, 1)).size(), 0);
  }
}

TEST_P(Kde, ALongSumOfEqualTermsDoesNotDrift) {
  for (const DType dtype : reals) {
    const Column ties{dtype, std::vector(700001, column_of(dtype, {0.3L}).bits[0])};
    ASSERT_TRUE(within_bound(queue(), {ties, column_of(dtype, {0.5L})}));
  }
}

TEST_P(Kde, WorkThatIsCutIntoManyLaunchesMeetsTheBound) {
  tuning().launch_terms = 1;
  for (const DType dtype : reals)
    ASSERT_TRUE(within_bound(queue(), uniform_problem(dtype, 20001, 40, 2, 0.2)));
}

TEST_P(Kde, ManySmallDifferencesSurviveOneLargeOne) {
  KdeProblem problem{
      column_of(DType::float32, std::vector<long double>(1000, 0)), {DType::float32}, 1000, 0.01};
  for (int i = 0; i < 33 * 1000; ++i) problem.queries.add(i % 1000 == 0 ? 1 : 2.4e-4L);
  EXPECT_TRUE(within_bound(queue(), problem));
}

TEST_P(Kde, LogDensityStaysFiniteInFarTails) {
  for (const DType dtype : reals) {
    for (const int m : {1, 40}) {
      for (const double distance : {30.0, 1e3, 2e3, 1e5, 1e9, 1e17}) {
        KdeProblem problem = uniform_problem(dtype, 2000, m, 1, 0.3);
        problem.queries = uniform_problem(dtype, 1, m, 1, 1, distance, 2 * distance).queries;
        ASSERT_TRUE(within_bound(queue(), problem)) << " at " << distance;
      }
    }
  }
}

TEST_P(Kde, SortedSamplesThatKeepComingCloserMeetTheBound) {
  for (const DType dtype : reals) {
    KdeProblem problem = uniform_problem(dtype, 0, 35, 1, 1, 990, 1010);
    for (int i = 0; i < 20000; ++i) problem.samples.add(i * 0.05L);
    ASSERT_TRUE(within_bound(queue(), problem));
  }
}

TEST_P(Kde, MeetsTheBoundAtAnyOffsetAndScale) {
  EXPECT_TRUE(within_bound(queue(), uniform_problem(DType::float32, 500, 40, 2, 0.7, 1e6, 1e6 + 700)));
  EXPECT_TRUE(within_bound(queue(), uniform_problem(DType::float64, 500, 40, 2, 0.7, 0x1p44, 0x1p44 + 700)));
  for (const double scale : {1e-30, 1e30}) {
    EXPECT_TRUE(within_bound(queue(), uniform_problem(DType::float32, 200, 40, 3, scale, 0, 9 * scale)));
    const double wide = std::pow(scale, 10);
    EXPECT_TRUE(within_bound(queue(), uniform_problem(DType::float64, 200, 40, 3, wide, 0, 9 * wide)));
  }
  EXPECT_TRUE(within_bound(queue(), uniform_problem(DType::float32, 200, 4, 1, 1e60)));
  const Column stamps = column_of(DType::int64, {0x1p60L + 1, 0x1p60L + 4, 0x1p60L + 11});
  EXPECT_TRUE(within_bound(queue(), {stamps, stamps, 1, 2}));
  EXPECT_TRUE(within_bound(queue(), {stamps, column_of(DType::float64, {0x1p60L}), 1, 2}));
}

TEST_P(Kde, WeightsOfAnySpreadMeetTheBound) {
  Random random(1);
  for (const DType dtype : reals) {
    for (const auto& [weight_dtype, orders] :
         {std::pair{DType::float32, 120}, {DType::float64, 1000}, {DType::int32, 5}}) {
      for (const int m : {2, 50}) {
        KdeProblem problem = uniform_problem(dtype, 12000 / m, m, 2, 0.02);
        Column weights{weight_dtype};
        for (int i = 0; i < 12000 / m; ++i) {
          weights.add(
              i % 7 == 0 ? 0 : std::exp2(std::uniform_real_distribution<double>(-orders, orders)(random)));
        }
        problem.weights = weights;
        ASSERT_TRUE(within_bound(queue(), problem)) << " weights of " << name(weight_dtype);
      }
    }
  }
}

TEST_P(Kde, EveryTypeAndLayoutIsRead) {
  Random random(2);
  for (const DType dtype : kde_dtypes())
    ASSERT_TRUE(within_bound(queue(), uniform_problem(dtype, 100, 7, 2, 3, -20, 20)));
  for (const DType dtype : {DType::float32, DType::int64}) {
    for (const Placement& placement : odd_placements()) {
      KdeProblem problem = uniform_problem(dtype, 7000, 3, 3, 2, -20, 20);
      problem.weights = random_uniform(DType::float32, 7000, 0, 1, random);
      problem.placement = placement;
      ASSERT_TRUE(within_bound(queue(), problem));
    }
  }
}

TEST_P(Kde, ANaNQuerySpoilsItselfAloneAndAnInfiniteOneHasNoDensity) {
  for (const DType dtype : reals) {
    KdeProblem problem = uniform_problem(dtype, 100, 3, 1, 1);
    Column expected = evaluate(queue(), problem);
    for (const long double special : {NAN, INFINITY}) problem.queries.add(special);
    for (const long double result : {NAN, -INFINITY}) expected.add(result);
    const Column found = evaluate(queue(), problem);
    for (int q = 0; q < 3; ++q) EXPECT_NEAR(found.value(q), expected.value(q), 1e-5);
    EXPECT_TRUE(std::isnan(found.value(3)));
    EXPECT_EQ(found.value(4), -INFINITY);
    EXPECT_EQ(evaluate(queue(), problem, false).value(4), 0);
  }
}

TEST_P(Kde, RepeatsBitForBitWhateverTheThreads) {
  const KdeProblem problem = uniform_problem(DType::float32, 50000, 140, 2, 0.1);
  const Column first = evaluate(queue(), problem);
  EXPECT_TRUE(same(evaluate(on_cpu() ? cpu_queue(1) : queue(), problem), first));
}

TEST_P(Kde, ASampleThatIsNotFiniteIsFoundInAnyCoordinate) {
  for (const DType dtype : reals) {
    for (const int d : {2, 3, 4, 5}) {
      for (const int at : {0, 9 * d - 1, 35 * d - 1}) {
        KdeProblem problem = uniform_problem(dtype, 35, 1, d, 1);
        problem.samples.bits[at] = column_of(dtype, {at == 0 ? INFINITY : NAN}).bits[0];
        EXPECT_TRUE(refuses("samples: expected finite", [&] { evaluate(queue(), problem); }));
      }
    }
  }
}

TEST_P(Kde, ErrorsInTheDataAreNamedAndLeaveTheOutputUnchanged) {
  const Column two = column_of(DType::float32, {1, 2});
  const auto weighted = [&](long double a, long double b) {
    return KdeProblem{two, two, 1, 1, column_of(DType::float32, {a, b})};
  };
  const std::vector<std::pair<std::string, KdeProblem>> cases{
      {"samples: expected finite", {column_of(DType::float32, {1, NAN}), two}},
      {"samples: expected finite", {column_of(DType::float32, {-INFINITY, 1}), two}},
      {"samples: expected a size of at least 1", {{DType::float32}, two}},
      {"bandwidth: expected a positive finite number, found 0", {two, two, 1, 0}},
      {"weights: expected finite", weighted(1, -1)},
      {"weights: expected finite", weighted(NAN, 1)},
      {"weights: expected finite", weighted(1, INFINITY)},
      {"weights: expected at least one above zero", weighted(0, 0)},
      {"weights: expected a size of 2, found 1", {two, two, 1, 1, column_of(DType::int8, {1})}}};
  for (const auto& bad : cases) {
    for (const bool on_host : {false, true}) {
      const Placed out(queue(), poison(DType::float32, 2), {.on_host = on_host});
      EXPECT_TRUE(refuses(bad.first, [&] { evaluate_into(queue(), bad.second, out, false); }));
      EXPECT_TRUE(same(out.read(), poison(DType::float32, 2)));
    }
  }
}

}  // namespace
}  // namespace ogive::test
