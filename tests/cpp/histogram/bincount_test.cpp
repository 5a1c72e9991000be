#include <algorithm>
#include <cmath>

#include "support/backends.hpp"
#include "support/totals.hpp"

namespace ogive::test {
namespace {

using enum DType;

OGIVE_CONFORMANCE_SUITE(Bincount);
OGIVE_CONFORMANCE_SUITE(Digitize);

TEST_P(Bincount, EveryIntegerTypeCountsEachValueBelowTheLength) {
  Random random(1);
  for (const DType dtype : bincount_dtypes()) {
    Column x = random_uniform(dtype, 3000, -20, 400, random);
    std::ranges::copy(random_bits(dtype, 500, random).bits, x.bits.begin());
    const Column weights = random_uniform(float32, x.size(), -1, 1, random);
    for (const int length : {1, 128, 300, 70001}) {
      Problem problem{{x}, {Axis::even(length, 0, length, LastEdge::open)}};
      const Placed counts(queue(), poison(int64, length));
      bincount(queue(), Placed(queue(), x).view(), length, counts.view()).wait();
      ASSERT_TRUE(same(counts.read(), expected_totals(problem))) << name(dtype) << " " << length;
      if (length > 300) continue;
      problem.weights = weights;
      const Placed sums(queue(), poison(float32, length));
      bincount(queue(), Placed(queue(), x).view(), length, sums.view(),
               {.weights = Placed(queue(), weights).view()})
          .wait();
      ASSERT_TRUE(same(sums.read(), expected_totals(problem))) << name(dtype) << " " << length;
    }
  }
}

TEST_P(Bincount, ValuesBeyondTheWindowsOfPackedCountersAreCountedOnce) {
  tuning().counters = detail::Counters::packed;
  tuning().limits.shared_bytes = 16384;
  Random random(4);
  Column x = random_uniform(int32, 50003, -9, 70009, random);
  x.bits.insert(x.bits.end(), 9000, 69999);
  const Problem problem{{x}, {Axis::even(70000, 0, 70000, LastEdge::open)}};
  EXPECT_TRUE(totals_match(queue(), problem));
  EXPECT_TRUE(totals_match(queue(), {.samples = {x}, .axes = problem.axes, .flow = true}));
}

TEST_P(Bincount, TheLengthFollowsTheGreatestValueAndBadValuesAreNamed) {
  const auto length = [&](DType dtype, const std::vector<long double>& values) {
    return bincount_length(queue(), Placed(queue(), column_of(dtype, values)).view());
  };
  EXPECT_EQ(length(uint8, {255, 0}), 256);
  EXPECT_EQ(length(int64, {}), 0);
  EXPECT_TRUE(refuses("x: expected no negative values, found -3", [&] { length(int8, {4, -3}); }));
  EXPECT_TRUE(refuses("x: expected values below 268435456", [&] { length(uint64, {0x1p63}); }));
  EXPECT_TRUE(refuses<UnsupportedType>("x: expected one of the dtypes", [&] { length(float32, {1}); }));
}

TEST(BincountOnTheCpu, ValuesThatFloat32WouldMergeStayApart) {
  constexpr int odd = (1 << 24) + 1;
  const std::vector<std::int64_t> counts = bincount(std::vector{odd, odd - 1, odd});
  ASSERT_EQ(counts.size(), odd + 1);
  EXPECT_EQ(counts[odd - 1], 1);
  EXPECT_EQ(counts[odd], 2);
}

TEST_P(Digitize, EdgesAreCountedAsRealNumbersOnEitherSideAndInEitherOrder) {
  Random random(2);
  for (const Column& edges : {column_of(float64, {}), column_of(float32, {3}),
                              column_of(float64, {-INFINITY, -200, 0, 0, 0.1, 7, 300, INFINITY}),
                              column_of(float64, {1e30, 255, 2.5, 2.5, -1}),
                              column_of(int64, {0x1p60L, 0x1p60L + 1, 0x1p63L - 1})}) {
    for (const DType dtype : histogram_dtypes()) {
      Column x = random_bits(dtype, 300, random);
      for (std::int64_t k = 0; k < edges.size(); ++k) x.add_with_neighbours(edges.value(k));
      x.add_with_neighbours(dtype == time64 ? -0x1p63 : INFINITY);
      for (const bool right : {false, true}) ASSERT_TRUE(indices_match(queue(), x, edges, right));
    }
  }
}

TEST_P(Digitize, AnyLayoutKeepsTheOrder) {
  Random random(3);
  const Column x = random_uniform(float32, 21001, -1, 4, random);
  for (const Placement& placement : odd_placements())
    ASSERT_TRUE(indices_match(queue(), x, column_of(int8, {0, 1, 3}), false, placement));
}

TEST(DigitizeChecks, UnorderedEdgesAreNamed) {
  std::vector<std::int64_t> indices(1);
  const auto between = [&](const std::vector<double>& edges) {
    return [&, edges] { digitize(cpu_queue(), std::vector{1.0}, edges, indices); };
  };
  EXPECT_EQ(
      error_of(between({3, 1, 2, 0})),
      "edges: expected values that are monotonically increasing or decreasing, found a rise at index 2");
  EXPECT_TRUE(refuses("edges: expected numbers, found NaN or NaT at index 1", between({0, NAN})));
}

}  // namespace
}  // namespace ogive::test
