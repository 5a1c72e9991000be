#include "histogram/accumulator/accumulator.hpp"

#include <cmath>

#include "support/backends.hpp"
#include "support/totals.hpp"

namespace ogive::test {
namespace {

using detail::Accumulator;
using detail::Reduction;
using enum DType;

OGIVE_CONFORMANCE_SUITE(Accumulating);

Accumulator with_squares(const Queue& queue, const Axis& axis) {
  return {queue, {axis.bins()}, {Reduction::sum, Reduction::sum_of_squares}};
}

void add(Accumulator& sums, const Problem& problem) {
  const Queue queue = sums.steps().queue;
  const std::vector<Coordinate> coordinates{{Placed(queue, problem.samples[0]).view(), problem.axes[0]}};
  HistogramOptions options;
  if (problem.weights) options.weights = Placed(queue, *problem.weights).view();
  sums.add(detail::planned(coordinates, false), options).wait();
}

Column rounded(Accumulator& sums, std::size_t reduction) {
  const Placed totals(sums.steps().queue, poison(float64, sums.shape()[0]));
  sums.round(reduction, totals.view()).wait();
  return totals.read();
}

TEST_P(Accumulating, SumsStayExactAsWeightsOfNewSizesArrive) {
  Random random(1);
  // The first fill goes through scratch, and the second straight to the limbs.
  tuning().large_fill_samples = 1000;
  for (const auto& [bins, size] : {std::pair{7, 3000}, {300, 100}, {17000, 80000}}) {
    Problem all{{Column{float32}}, {Axis::even(bins, 0, 1)}, Column{float64}};
    Accumulator sums = with_squares(queue(), all.axes[0]);
    for (const int exponent : {0, 70, -90, 0}) {
      Problem fill{{random_uniform(float32, size, -0.1, 1.1, random)}, all.axes, Column{float64}};
      Column& weights = fill.weights.emplace(Column{float64});
      const Column shares = random_uniform(float64, size, -1, 1, random);
      for (int i = 0; i < size; ++i) weights.add(std::ldexp(shares.value(i), exponent));
      add(sums, fill);
      std::ranges::copy(fill.samples[0].bits, std::back_inserter(all.samples[0].bits));
      Column so_far = all.weights.value_or(Column{float64});
      std::ranges::copy(weights.bits, std::back_inserter(so_far.bits));
      all.weights = so_far;
    }
    ASSERT_TRUE(same(rounded(sums, 0), expected_totals(all))) << bins;
    all.squared = true;
    ASSERT_TRUE(same(rounded(sums, 1), expected_totals(all))) << bins;
  }
}

TEST_P(Accumulating, OrdinaryWeightsNeedFewDigitsWhichRestoreTheSums) {
  Random random(2);
  const Problem problem{{random_uniform(float32, 5000, 0, 1, random)},
                        {Axis::even(50, 0, 1)},
                        random_uniform(float64, 5000, -3, 3, random)};
  Accumulator sums = with_squares(queue(), problem.axes[0]);
  add(sums, problem);
  const std::vector digits{sums.digits(0), sums.digits(1)};
  EXPECT_LE(digits[0].rows.shape()[0], 5);
  EXPECT_LE(digits[1].rows.shape()[0], 6);
  Accumulator restored = Accumulator::of_digits(queue(), {50}, digits, sums.reductions());
  EXPECT_TRUE(same(rounded(restored, 0), expected_totals(problem)));
}

TEST_P(Accumulating, OrdinaryWeightsTakeAtMost64BytesACellForEachSum) {
  Random random(3);
  tuning().large_fill_samples = 1000;
  for (const auto& [bins, size] : {std::pair{50, 40000}, {50, 30}, {9000, 20000}}) {
    for (const DType dtype : {float64, float32, int32}) {
      Accumulator sums = with_squares(queue(), Axis::even(bins, 0, 1));
      for (int fill = 0; fill < 3; ++fill) {
        add(sums, {{random_uniform(float32, size, 0, 1, random)},
                   {Axis::even(bins, 0, 1)},
                   random_uniform(dtype, size, -300, 300, random)});
      }
      for (const std::size_t reduction : {0, 1})
        EXPECT_LE(sums.bytes(reduction), 64 * bins) << name(dtype) << " " << size;
    }
  }
}

TEST_P(Accumulating, SortedSamplesFeedBothSums) {
  Random random(4);
  tuning().counters = detail::Counters::partitioned;
  Problem problem{{random_uniform(float32, 20000, 0, 1, random)},
                  {Axis::even(9000, 0, 1)},
                  random_uniform(float32, 20000, -3, 3, random)};
  problem.total_type = float64;
  Accumulator sums = with_squares(queue(), problem.axes[0]);
  add(sums, problem);
  EXPECT_TRUE(same(rounded(sums, 0), expected_totals(problem)));
  problem.squared = true;
  EXPECT_TRUE(same(rounded(sums, 1), expected_totals(problem)));
}

TEST_P(Accumulating, MergingWithItselfAddsLimbsForTheCarries) {
  const Problem one{
      {column_of(float32, {0})}, {Axis::even(1, 0, 1)}, column_of(float64, {-0x1.fffffffffffffp1L})};
  Accumulator sums = with_squares(queue(), one.axes[0]);
  add(sums, one);
  for (int i = 0; i < 150; ++i) sums.merge(sums);
  EXPECT_TRUE(same(rounded(sums, 0), column_of(float64, {-0x1.fffffffffffffp151L})));
}

TEST_P(Accumulating, OneHotCellCarriesWithinAFill) {
  tuning().samples_per_flush = 700;
  for (const int size : {2000, 20000}) {
    const Problem problem{{Column{uint8, std::vector<std::uint64_t>(size)}},
                          {Axis::even(1, 0, 1)},
                          column_of(float64, std::vector(size, -0x1.fffffffffffffp33L))};
    Accumulator sums = with_squares(queue(), problem.axes[0]);
    add(sums, problem);
    EXPECT_TRUE(same(rounded(sums, 0), expected_totals(problem)));
  }
}

}  // namespace
}  // namespace ogive::test
