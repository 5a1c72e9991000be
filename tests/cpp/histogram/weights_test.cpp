#include <algorithm>
#include <cfloat>
#include <cmath>
#include <complex>

#include "support/backends.hpp"
#include "support/denormals.hpp"
#include "support/totals.hpp"

namespace ogive::test {
namespace {

using detail::Counters;
using enum DType;
constexpr long double inf = INFINITY;

OGIVE_CONFORMANCE_SUITE(Weights);

/// Of either sign, with exponents from `lowest` to `highest`.
Column spread(DType dtype, std::int64_t size, int lowest, int highest, Random& random) {
  Column weights{dtype};
  for (std::int64_t i = 0; i < size; ++i) {
    weights.add(std::ldexp(std::uniform_real_distribution(-1.0L, 1.0L)(random),
                           std::uniform_int_distribution(lowest, highest)(random)));
  }
  return weights;
}

Problem weighted(Column weights, int bins, Random& random, DType samples = float32) {
  return {{random_uniform(samples, weights.size(), -0.05 * bins, 1.05 * bins, random)},
          {Axis::even(bins, 0, bins)},
          std::move(weights)};
}

/// Each list is the weights of one bin.
Problem by_bin(DType dtype, const std::vector<std::vector<long double>>& bins) {
  Column samples{float32};
  Column weights{dtype};
  for (std::size_t bin = 0; bin < bins.size(); ++bin) {
    for (const long double weight : bins[bin]) {
      samples.add(static_cast<long double>(bin));
      weights.add(weight);
    }
  }
  return {{samples}, {Axis::even(std::ssize(bins), 0, static_cast<double>(bins.size()))}, weights};
}

testing::AssertionResult sums_are(const Queue& queue, const Problem& problem,
                                  const std::vector<long double>& sums) {
  const DType dtype = expected_totals(problem).dtype;
  return same(run(queue, problem, {}, poison(dtype, std::ssize(sums))), column_of(dtype, sums));
}

TEST_P(Weights, SmallOnesSurviveLargeOnesThatCancel) {
  EXPECT_TRUE(sums_are(queue(),
                       by_bin(float64, {{1e17, 1, -1e17},
                                        {1},
                                        {},
                                        {DBL_MAX, DBL_MAX, -DBL_MAX, DBL_TRUE_MIN},
                                        {-0.0},
                                        {1e300, -DBL_TRUE_MIN, -1e300}}),
                       {1, 1, 0, DBL_MAX, 0, -DBL_TRUE_MIN}));
  EXPECT_TRUE(sums_are(queue(), by_bin(float32, {{1e30, 3, -1e30}, {FLT_MIN, -FLT_TRUE_MIN}}),
                       {3, static_cast<long double>(FLT_MIN) - FLT_TRUE_MIN}));
}

TEST_P(Weights, TiesRoundToEvenUnlessAnyBitBelowIsSet) {
  for (const auto& [dtype, ulp, tiny] : {std::tuple{float32, 0x1p-23L, 0x1p-149L},
                                         {float32, 0x1p-23L, 0x1p-60L},
                                         {float64, 0x1p-52L, 0x1p-1074L},
                                         {float64, 0x1p-52L, 0x1p-60L}}) {
    EXPECT_TRUE(sums_are(queue(),
                         by_bin(dtype, {{1, ulp / 2},
                                        {1, ulp / 2, tiny},
                                        {1 + ulp, ulp / 2},
                                        {-1 - ulp, -ulp / 2, tiny},
                                        {2 - ulp, ulp / 2}}),
                         {1, 1 + ulp, 1 + 2 * ulp, -1 - ulp, 2}));
  }
}

TEST_P(Weights, NanAndInfinityStayInTheirOwnBin) {
  for (const auto& [dtype, most] : {std::pair{float32, double{FLT_MAX}}, {float64, DBL_MAX}}) {
    Problem problem =
        by_bin(dtype, {{1, NAN}, {2}, {inf, -5}, {inf, -inf}, {-inf, most, most}, {most, most}, {NAN}});
    problem.axes = {Axis::even(6, 0, 6, LastEdge::open)};
    EXPECT_TRUE(sums_are(queue(), problem, {NAN, 2, inf, NAN, -inf, inf}));
  }
}

TEST_P(Weights, EveryTypeIsSummedExactly) {
  Random random(1);
  for (const DType dtype : weight_dtypes()) {
    if (dtype >= complex64) continue;
    const bool wide_integer = dtype == int64 || dtype == uint64;
    ASSERT_TRUE(
        totals_match(queue(), weighted(wide_integer ? random_uniform(dtype, 3000, -0x1p59, 0x1p59, random)
                                                    : random_bits(dtype, 3000, random),
                                       300, random)));
  }
}

TEST_P(Weights, AnySpreadOfExponentsIsExactUnderEveryStrategy) {
  Random random(2);
  for (const auto& [dtype, lowest, highest] :
       {std::tuple{float32, 0, 0}, {float32, -160, 110}, {float64, -30, 30}, {float64, -1090, 1000}}) {
    const Problem problem = weighted(spread(dtype, 40000, lowest, highest, random), 20, random, dtype);
    const Column expected = expected_totals(problem);
    for (const Counters counters : {Counters::privatised, Counters::global}) {
      tuning().counters = counters;
      ASSERT_TRUE(same(run(queue(), problem, {}, poison(dtype, 20)), expected)) << highest;
    }
  }
}

TEST_P(Weights, BucketsTakeWeightsOfAnyWidthAndSpread) {
  Random random(12);
  tuning().counters = Counters::partitioned;
  tuning().partition_bytes = 150000;
  for (const Column& weights :
       {spread(float64, 30011, -30, 30, random), spread(float64, 9000, -1090, 1000, random),
        spread(float32, 30011, -9, 9, random), random_bits(float16, 9000, random),
        random_bits(int8, 9000, random), random_uniform(int64, 9000, -0x1p50, 0x1p50, random)}) {
    Problem problem = weighted(weights, 20000, random);
    ASSERT_TRUE(totals_match(queue(), problem));
    std::ranges::sort(problem.samples[0].bits);
    problem.where = random_bits(boolean, weights.size(), random);
    problem.squared = true;
    ASSERT_TRUE(totals_match(queue(), problem, {.others = {.step = 2}}));
  }
}

TEST_P(Weights, AFewThatAreFarFromTheRestJoinAHotBinAmongMany) {
  Random random(13);
  Column weights = column_of(float64, std::vector(150000, -0x1.fffffffffffffp3L));
  for (const std::uint64_t bits : spread(float64, 600, -300, 300, random).bits)
    weights.bits[random() % 150000] = bits;
  Problem problem = weighted(weights, 5000, random);
  std::fill_n(problem.samples[0].bits.begin(), 140000, problem.samples[0].bits.back());
  for (const std::size_t bytes : {tuning().counter_bytes, std::size_t{5000} * 16 * 3 * 30}) {
    tuning().counter_bytes = bytes;
    ASSERT_TRUE(totals_match(queue(), problem)) << bytes;
  }
}

TEST_P(Weights, OneHotBinCarriesThroughEveryLimb) {
  tuning().samples_per_flush = 9000;
  for (const auto& [dtype, weight] : {std::pair{float32, 0x1.fffffep33L},
                                      {float64, -0x1.fffffffffffffp33L},
                                      {int64, -0x1p46L + 1},
                                      {uint64, 0x1p48L - 1}}) {
    ASSERT_TRUE(totals_match(queue(), by_bin(dtype, {{}, std::vector(65535, weight)})));
  }
}

TEST_P(Weights, StretchesOfEveryMagnitudeShareTheirBins) {
  Random random(9);
  for (const int bins : {5, 600}) {
    for (const std::vector<int>& tops :
         {std::vector{0, 3, 30, -40, 0}, {-1060, -1020, -1000}, {1000, 1015, 960}}) {
      Column weights{float64};
      for (const int top : tops) {
        for (const std::uint64_t bits : spread(float64, 7001, top - 12, top, random).bits)
          weights.bits.push_back(bits);
      }
      weights.bits[3000] = column_of(float64, {-DBL_TRUE_MIN}).bits[0];
      ASSERT_TRUE(totals_match(queue(), weighted(weights, bins, random))) << tops[0];
      weights.bits[9000] = column_of(float64, {inf}).bits[0];
      weights.bits[15000] = column_of(float64, {NAN}).bits[0];
      ASSERT_TRUE(totals_match(queue(), weighted(weights, bins, random))) << tops[0];
    }
  }
}

TEST_P(Weights, ManyThatAreFarAboveTheFirstOverflowNothing) {
  for (const long double weight : {0x1.fffffffffffffp4L, -0x1p5L, 0x1p5L}) {
    std::vector weights(140000, weight);
    std::fill_n(weights.begin(), 1000, 1);
    ASSERT_TRUE(totals_match(queue(), by_bin(float64, {weights})));
  }
}

TEST_P(Weights, TheBitsDoNotDependOnOrderOrThreads) {
  Random random(3);
  Column weights = spread(float64, 20000, -60, 60, random);
  Problem problem = weighted(weights, 7, random);
  const Column expected = expected_totals(problem);
  for (const int threads : {1, 2, 5}) {
    std::ranges::shuffle(problem.samples[0].bits, Random(threads));
    std::ranges::shuffle(weights.bits, Random(threads));
    problem.weights = weights;
    const Queue cpu = cpu_queue(threads);
    detail::backend_of(cpu).tuning.thread_grain = 1024;
    EXPECT_TRUE(same(run(on_cpu() ? cpu : queue(), problem, {}, poison(float64, 7)), expected));
  }
}

TEST_P(Weights, CellsBeyondTheScratchCapAreTakenInSlabs) {
  Random random(4);
  tuning().counter_bytes = 40000;
  for (const Column& weights :
       {spread(float64, 9000, -200, 200, random), spread(float32, 9000, -3, 3, random),
        spread(int32, 9000, 30, 30, random), column_of(float32, std::vector(9000, 0.0L))}) {
    ASSERT_TRUE(totals_match(queue(), weighted(weights, 5000, random)));
    Problem rows = weighted(weights, 100, random);
    rows.shape = {40, 225};
    rows.batch_dimensions = 1;
    ASSERT_TRUE(totals_match(queue(), rows));
  }
}

TEST_P(Weights, OutliersAndNearlyEmptyCellsAreExact) {
  Random random(8);
  tuning().thread_grain = 1024;
  for (const int usual : {0, 30, 12000}) {
    Column weights = spread(float64, usual, -3, 3, random);
    for (const std::uint64_t bits : spread(float64, 200, -1090, 1000, random).bits)
      weights.bits.push_back(bits);
    for (const long double special : {inf, -inf, 0.0L}) weights.add(special);
    std::ranges::shuffle(weights.bits, random);
    Problem problem = weighted(weights, 5000, random);
    ASSERT_TRUE(totals_match(queue(), problem));
    problem.samples = {random_uniform(float32, weights.size(), 4990, 5001, random)};
    ASSERT_TRUE(totals_match(queue(), problem));
  }
  ASSERT_TRUE(totals_match(queue(), weighted(spread(int32, 100, 30, 30, random), 5000, random)));
  std::vector<std::vector<long double>> bins(5000);
  bins[7] = {1e300, 1, 0x1p-53, -1e300, 1e-300};
  bins.back() = {-1, -0x1p-53};
  ASSERT_TRUE(totals_match(queue(), by_bin(float64, bins)));
}

TEST_P(Weights, AnyLayoutAndLengthWorks) {
  Random random(5);
  for (const DType dtype : {float16, float32, float64, int16}) {
    for (const Placement& placement : odd_placements()) {
      ASSERT_TRUE(totals_match(queue(), weighted(spread(dtype, 1001, 8, 12, random), 9, random),
                               {.others = placement, .totals = placement}));
    }
  }
  for (const int size : {0, 1, 3, 4, 5, 63, 64, 65, 513, 12345})
    ASSERT_TRUE(totals_match(queue(), weighted(spread(float32, size, -9, 9, random), 3, random)));
}

TEST_P(Weights, SquaresAndWiderTotalsAreRoundedOnce) {
  Random random(6);
  for (const DType dtype : {bfloat16, float32, float64, int64}) {
    Problem problem = weighted(spread(dtype, 2000, 20, 60, random), 11, random);
    problem.total_type = float64;
    EXPECT_TRUE(totals_match(queue(), problem));
    problem.squared = true;
    EXPECT_TRUE(totals_match(queue(), problem));
  }
}

TEST_P(Weights, ComplexOnesAreSummedPartByPart) {
  using Complex = std::complex<float>;
  const std::vector<Complex> weights{{1e30F, 1}, {2, INFINITY}, {1, 1e20F}, {-1e30F, -1e20F}};
  const ArrayView on_device = queue().allocate(complex64, {4});
  queue().copy(weights, on_device).wait();
  const std::vector samples{0.0F, 1.0F, 0.0F, 0.0F};
  std::vector<Complex> sums(2);
  histogram(queue(), samples, Axis::even(2, 0, 2), sums, {.weights = on_device}).wait();
  EXPECT_EQ(sums, (std::vector<Complex>{{1, 1}, {2, INFINITY}}));
  std::vector<std::complex<double>> wide{{0x1p-30, 1}, {0, 0}};
  histogram(queue(), samples, Axis::even(2, 0, 2), wide, {.weights = on_device, .accumulate = true}).wait();
  EXPECT_EQ(wide[0], std::complex<double>(1 + 0x1p-30, 2));
}

TEST_P(Weights, AccumulatingRoundsOnceMoreAndIntegersStayExact) {
  EXPECT_TRUE(
      same(run(queue(), by_bin(float32, {{1, 0x1p-25}, {inf}}), {}, column_of(float32, {-1, -inf}), true),
           column_of(float32, {0, NAN})));
  EXPECT_TRUE(
      same(run(queue(), by_bin(int64, {{0x1p62, 0x1p62, 1}, {-3}}), {}, column_of(int64, {-2, 0x1p60}), true),
           column_of(int64, {0x1p63L - 1, 0x1p60L - 3})));
}

TEST_P(Weights, AnIntegerSumThatDoesNotFitIsAnErrorAndChangesNothing) {
  EXPECT_TRUE(sums_are(queue(), by_bin(int64, {{0x1p62, 0x1p62, 0x1p62, -0x1p62L - 1}, {-0x1p62, -0x1p62}}),
                       {0x1p63L - 1, -0x1p63}));
  tuning().counter_bytes = 16;  // so that other slabs are done before the error is found
  for (const auto& [dtype, weight, start] : {std::tuple{int64, 0x1p62L, 0.0L},
                                             {int64, -0x1p62L, -1.0L},
                                             {uint64, 0x1p63L, 0.0L},
                                             {uint64, 1.0L, 0x1p64L - 2}}) {
    const Column before = column_of(dtype, {7, start});
    const Placed sums(queue(), before);
    const Placed weights(queue(), column_of(dtype, {1, weight, weight}));
    const HistogramOptions options{.weights = weights.view(), .accumulate = start != 0};
    const std::vector samples{0.0F, 1.0F, 1.0F};
    EXPECT_TRUE(refuses("weights: expected totals that fit a 64-bit integer", [&] {
      histogram(queue(), samples, Axis::even(2, 0, 2), sums.view(), options).wait();
    }));
    EXPECT_TRUE(same(sums.read(), before));
  }
}

TEST_P(Weights, EdgesOnTheDeviceWorkAndBadOnesChangeNothing) {
  const std::vector samples{0.5F, 2.0F, 5.0F};
  const std::vector weights{1e20F, 3.0F, 0.125F};
  const Placed sums(queue(), poison(float32, 3));
  const auto sum_between = [&](const std::vector<long double>& edges) {
    const Placed placed(queue(), column_of(float64, edges));
    histogram(queue(), samples, placed.view(), LastEdge::closed, sums.view(), {.weights = weights}).wait();
  };
  sum_between({0, 1, 3, 7});
  EXPECT_TRUE(refuses("edges: expected values that increase", [&] { sum_between({0, 3, 1, 7}); }));
  EXPECT_TRUE(same(sums.read(), column_of(float32, {1e20F, 3, 0.125})));
}

TEST_P(Weights, TheCallersDenormalModeChangesNothing) {
  Random random(7);
  for (const auto& [dtype, lowest] : {std::pair{float32, -149}, {float64, -1074}}) {
    const Problem problem = weighted(spread(dtype, 700, lowest, lowest + 9, random), 3, random);
    const Column expected = expected_totals(problem);
    Column found{dtype};
    with_denormals_flushed([&] { found = run(queue(), problem, {}, column_of(dtype, {0, 0, 0}), true); });
    EXPECT_TRUE(same(found, expected));
  }
}

TEST(WeightChecks, BadOnesAreNamed) {
  const std::vector samples{0.0, 1.0};
  std::vector<double> sums(2);
  const auto with = [&](const HistogramOptions& options) {
    return [&, options] { histogram(cpu_queue(), samples, Axis::even(2, 0, 2), sums, options); };
  };
  const std::vector<double> three(3);
  const std::vector<Time64> times(2);
  const std::vector<std::complex<double>> complexes(2);
  EXPECT_TRUE(
      refuses("weights: expected the same shape as the samples, (2,), found (3,)", with({.weights = three})));
  EXPECT_TRUE(refuses<UnsupportedType>("totals: expected dtype complex128, found float64",
                                       with({.weights = complexes})));
  EXPECT_TRUE(refuses<UnsupportedType>("weights: expected one of the dtypes", with({.weights = times})));
  EXPECT_TRUE(
      refuses<UnsupportedType>("weights: expected real", with({.weights = complexes, .squared = true})));
  EXPECT_TRUE(refuses("squared: expected weights", with({.squared = true})));
  EXPECT_TRUE(refuses("totals: expected memory apart from weights", with({.weights = sums})));
  const ArrayView endless = ArrayView(samples).restrided({max_weighted_samples + 1}, {0});
  EXPECT_TRUE(refuses("weights: expected at most 4398046511104", [&] {
    histogram(cpu_queue(), endless, Axis::even(2, 0, 2), sums, {.weights = endless});
  }));
}

}  // namespace
}  // namespace ogive::test
