#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/arrays.hpp"
#include "support/backends.hpp"

namespace ogive::test {
namespace {

OGIVE_CONFORMANCE_SUITE(AutomaticRange);

long double exact(const Number& number) {
  return std::visit([](auto value) { return static_cast<long double>(value); }, number);
}

testing::AssertionResult range_matches(const Queue& queue, Column samples, Placement placement = {}) {
  std::vector<long double> values;
  for (std::size_t i = 0; i < samples.bits.size(); ++i) {
    if (std::isnan(samples.value(i))) samples.bits[i] = 1;
    values.push_back(samples.value(i));
  }
  const SampleRange range =
      sample_range(queue, Placed(queue, samples, placement).view()).value_or(SampleRange{});
  const auto [lowest, highest] = std::ranges::minmax(values);
  return testing::AssertionResult(exact(range.lowest) == lowest && exact(range.highest) == highest)
         << samples.size() << " of " << name(samples.dtype) << ", " << describe(placement);
}

TEST_P(AutomaticRange, IsExactForEveryTypeSizeAndLayout) {
  Random random(1);
  for (const DType dtype : histogram_dtypes()) {
    for (const int size : {1, 2, 15, 65, 1000, 70001})
      ASSERT_TRUE(range_matches(queue(), random_bits(dtype, size, random)));
    for (const Placement& placement : odd_placements()) {
      ASSERT_TRUE(range_matches(queue(), random_bits(dtype, 6000, random), placement));
    }
  }
}

TEST_P(AutomaticRange, RefusesNaNOfEitherSignAndNaT) {
  for (const DType dtype : {DType::float16, DType::bfloat16, DType::float32, DType::float64, DType::time64}) {
    for (const long double bad : {NAN, -NAN}) {
      Column samples = column_of(dtype, std::vector<long double>(5000, 1));
      samples.bits[3210] = column_of(dtype, {dtype == DType::time64 ? -0x1p63L : bad}).bits[0];
      EXPECT_TRUE(refuses("samples: an automatic range needs finite samples, found Na",
                          [&] { sample_range(queue(), Placed(queue(), samples).view()); }));
    }
  }
}

TEST_P(AutomaticRange, RoundsOutwardSoThatEverySampleIsCounted) {
  const Column samples = column_of(DType::int64, {0x1p60L - 1, 0x1p60L + 5000, 0x1p60L + 100001});
  const Placed placed(queue(), samples);
  std::vector<std::int64_t> counts(4);
  histogram(queue(), placed.view(), covering_axis(queue(), placed.view(), 4), counts).wait();
  EXPECT_EQ(counts, (std::vector<std::int64_t>{2, 0, 0, 1}));
}

TEST_P(AutomaticRange, FollowsNumPyForEmptyAndConstantSamples) {
  const auto axis_for = [&](const std::vector<long double>& values) {
    return covering_axis(queue(), Placed(queue(), column_of(DType::float64, values)).view(), 2);
  };
  EXPECT_EQ(axis_for({}), Axis::even(2, 0, 1));
  EXPECT_EQ(axis_for({3, 3}), Axis::even(2, 2.5, 3.5));
  EXPECT_TRUE(refuses("bins: too many bins for the range", [&] { axis_for({3e18}); }));
  EXPECT_TRUE(refuses("samples: an automatic range needs finite samples", [&] { axis_for({0, INFINITY}); }));
}

}  // namespace
}  // namespace ogive::test
