#include <algorithm>
#include <cmath>

#include "support/arrays.hpp"
#include "support/backends.hpp"

namespace ogive::test {
namespace {

using enum DType;
using Doubles = std::vector<double>;
using Values = std::vector<long double>;

OGIVE_CONFORMANCE_SUITE(Quantiles);

/// Limits with which a few thousand values take several passes.
void shrink(detail::Tuning& tuning) {
  tuning.segment_keys = 40;
  tuning.narrowing_counters = 64;
  tuning.collected_keys = 16;
}

Column quantiles(const Queue& queue, const ArrayView& values, const Doubles& q, DType dtype,
                 const QuantileOptions& options) {
  const std::int64_t rows = options.batch_dimensions == 0 ? 1 : values.shape()[0];
  const Placed results(queue, poison(dtype, std::ssize(q) * rows));
  quantile(queue, values, q, results.view(), options).wait();
  return results.read();
}

/// The method `lower` for each of `rows` rows, by sorting. NaN is left out.
Column lower_by_sorting(const Column& column, const Doubles& q, std::int64_t rows = 1) {
  const std::int64_t length = column.size() / rows;
  std::vector<Values> sorted(rows);
  for (std::int64_t i = 0; i < column.size(); ++i) {
    if (!std::isnan(column.value(i))) sorted[i / length].push_back(column.value(i));
  }
  for (Values& row : sorted)
    std::ranges::sort(row, {}, [](long double x) { return std::pair(x, !std::signbit(x)); });
  Column expected{column.dtype};
  for (const double share : q) {
    for (const Values& row : sorted)
      expected.add(row[static_cast<std::size_t>(share * static_cast<double>(row.size() - 1))]);
  }
  return expected;
}

Doubles shares() {
  return {0.5, 0, 1, 0.01, 0.25, 0.26, 0.9, 0.999, 0.5};
}

const QuantileOptions lower{.method = QuantileMethod::lower, .skip_nan = true};

TEST_P(Quantiles, AreThoseOfSortingForEveryDtype) {
  Random random(1);
  for (const bool is_shrunk : {false, true}) {
    if (is_shrunk) shrink(tuning());
    for (const DType dtype : histogram_dtypes()) {
      const Column column = random_bits(dtype, 5003, random);
      ASSERT_TRUE(same(quantiles(queue(), Placed(queue(), column).view(), shares(), dtype, lower),
                       lower_by_sorting(column, shares())))
          << name(dtype);
    }
  }
}

TEST_P(Quantiles, InfinitiesInTheSubsampleLeaveEveryKeyASlot) {
  Random random(5);
  shrink(tuning());
  for (const DType dtype : {float16, float32, float64}) {
    for (const long double first : {INFINITY, -INFINITY}) {
      Column column = random_bits(dtype, 5003, random);
      column.bits[0] = column_of(dtype, {first}).bits[0];
      ASSERT_TRUE(same(quantiles(queue(), Placed(queue(), column).view(), shares(), dtype, lower),
                       lower_by_sorting(column, shares())))
          << name(dtype);
    }
  }
}

TEST_P(Quantiles, TiesClustersAndOrdersChangeNothing) {
  shrink(tuning());
  std::vector<Column> columns(5, Column{float64});
  for (int i = 0; i < 20011; ++i) {
    columns[0].add(7);
    columns[1].add(i % 3);
    columns[2].add(i);
    columns[3].add(std::min(i, 20011 - i));
    columns[4].add(i == 0 ? -1e300 : 1 + std::ldexp(i % 1000, -52));
  }
  for (const Column& column : columns) {
    ASSERT_TRUE(same(quantiles(queue(), Placed(queue(), column).view(), shares(), float64, lower),
                     lower_by_sorting(column, shares())));
  }
}

TEST_P(Quantiles, AnyLayoutIsReadAndLeftAsItWas) {
  Random random(2);
  shrink(tuning());
  const Column column = random_uniform(float32, 3001, -5, 9, random);
  for (const Placement& placement : odd_placements()) {
    const Placed values(queue(), column, placement);
    ASSERT_TRUE(
        same(quantiles(queue(), values.view(), shares(), float32, lower), lower_by_sorting(column, shares())))
        << describe(placement);
    ASSERT_TRUE(same(values.read(), column));
  }
}

TEST_P(Quantiles, EachRowHasItsOwn) {
  Random random(3);
  QuantileOptions options = lower;
  options.batch_dimensions = 1;
  for (const bool is_shrunk : {false, true}) {
    if (is_shrunk) shrink(tuning());
    for (const auto& [rows, length] : {std::pair{301, 1}, {70, 33}, {9, 700}, {2, 9001}}) {
      for (const DType dtype : {int16, float32, float64}) {
        const Column column = random_uniform(dtype, std::int64_t{rows} * length, -300, 900, random);
        ASSERT_TRUE(
            same(quantiles(queue(), Placed(queue(), column).rows_of(length), shares(), dtype, options),
                 lower_by_sorting(column, shares(), rows)))
            << name(dtype) << " in rows of " << length;
      }
    }
  }
}

TEST_P(Quantiles, AWholeWeightRepeatsItsValue) {
  Random random(4);
  shrink(tuning());
  const Column column = random_uniform(float32, 4001, -1, 1, random);
  Column weights{float64};
  Values repeated;
  for (std::int64_t i = 0; i < column.size(); ++i) {
    const std::size_t times = random() % 4;
    weights.add(std::ldexp(times, -70));
    repeated.insert(repeated.end(), times, column.value(i));
  }
  std::ranges::sort(repeated);
  const Doubles q{0.125, 0.5, 0.75, 1};
  Column expected{float32};
  for (const double share : q)
    expected.add(repeated[static_cast<std::size_t>(std::ceil(share * std::ssize(repeated))) - 1]);
  EXPECT_TRUE(
      same(quantiles(queue(), Placed(queue(), column).view(), q, float32,
                     {.method = QuantileMethod::inverted_cdf, .weights = Placed(queue(), weights).view()}),
           expected));
}

TEST_P(Quantiles, InterpolateAndFollowMasksAndNaN) {
  const Placed values(queue(), column_of(float64, {8, NAN, 1, 100, 2, 4}));
  const Placed hidden(queue(), column_of(boolean, {0, 0, 0, 1, 0, 0}));
  QuantileOptions options{.selection = {.nulls = {hidden.view()}}};
  EXPECT_TRUE(same(quantiles(queue(), values.view(), {0}, float64, options), column_of(float64, {NAN})));
  options.skip_nan = true;
  EXPECT_TRUE(same(quantiles(queue(), values.view(), {0.25, 0.5, 1}, float64, options),
                   column_of(float64, {1.75, 3, 8})));
}

TEST(Quantile, RefusesBadArgumentsByName) {
  const Doubles x{3, 1, 2};
  const Doubles negative{1, -1, 1};
  EXPECT_EQ(quantile(x, {0.5, 0.75}), (Doubles{2, 2.5}));
  EXPECT_TRUE(refuses("q:", [&] { quantile(x, {1.5}); }));
  EXPECT_TRUE(refuses("q:", [&] { quantile(x, {NAN}); }));
  EXPECT_TRUE(refuses("weights:", [&] {
    quantile(x, {0.5}, {.method = QuantileMethod::inverted_cdf, .weights = negative});
  }));
  Doubles two(2);
  EXPECT_TRUE(refuses("results:", [&] { quantile(cpu_queue(), x, {0.5}, two); }));
}

}  // namespace
}  // namespace ogive::test
