#include <algorithm>
#include <array>
#include <cmath>

#include "support/arrays.hpp"
#include "support/backends.hpp"
#include "support/denormals.hpp"

namespace ogive::test {
namespace {

OGIVE_CONFORMANCE_SUITE(BinRules);

using Values = std::vector<long double>;
/// The bins of auto, fd, doane, scott, stone, rice, sturges and sqrt.
using Choices = std::array<std::int64_t, 8>;

Choices choices(const Queue& queue, const Column& column, const BinRuleOptions& options = {}) {
  const Placed samples(queue, column);
  Choices bins{};
  for (std::size_t i = 0; i < bins.size(); ++i) {
    bins[i] = choose_bins(queue, samples.view(), static_cast<BinRule>(i), options).bins;
  }
  return bins;
}

/// The squares below 40^2, then the first 21 of them again, times `scale` plus `offset`.
Column squares(DType dtype, long double scale = 1, long double offset = 0) {
  Column column{dtype};
  for (int i = 0; i < 61; ++i) column.add((i % 40) * (i % 40) * scale + offset);
  return column;
}

/// What NumPy 2.5 chooses for those in float64.
constexpr Choices for_squares{7, 6, 10, 5, 31, 8, 7, 8};

TEST_P(BinRules, EachRuleChoosesAsNumPyDoes) {
  for (const DType dtype : {DType::int16, DType::uint32, DType::float32, DType::float64}) {
    EXPECT_EQ(choices(queue(), squares(dtype)), for_squares) << name(dtype);
  }
}

TEST_P(BinRules, HugeAndTinyScalesChangeNothing) {
  EXPECT_EQ(choices(queue(), squares(DType::float64, 0x1p1014L, -760 * 0x1p1014L)), for_squares);
  Choices tiny{};
  const Column denormals = squares(DType::float64, 0x1p-1050L);
  with_denormals_flushed([&] { tiny = choices(queue(), denormals); });
  EXPECT_EQ(tiny, for_squares);
}

TEST_P(BinRules, TimesFarFromZeroAreNotRounded) {
  EXPECT_EQ(choices(queue(), squares(DType::time64, 1, 0x1p62L + 1)),
            choices(queue(), squares(DType::time64)));
}

TEST_P(BinRules, SamplesOutsideTheRangeOrTheSelectionAreIgnored) {
  Column column = squares(DType::float64);
  Column nulls = column_of(DType::boolean, Values(column.size(), 0));
  for (const double ignored : {-1e9, 2000.5, std::nan("")}) {
    column.add(ignored);
    nulls.add(1);
  }
  const Placed mask(queue(), nulls);
  EXPECT_EQ(choices(queue(), column, {.selection = {.nulls = {mask.view()}}}), for_squares);
  EXPECT_EQ(choices(queue(), column, {.range = SampleRange{-500.0, std::int64_t{2000}}}),
            (Choices{12, 10, 16, 7, 50, 13, 12, 13}));
}

TEST_P(BinRules, NoSpreadGivesOneBin) {
  constexpr Choices ones{1, 1, 1, 1, 1, 1, 1, 1};
  EXPECT_EQ(choices(queue(), {DType::float32}), ones);
  EXPECT_EQ(choices(queue(), column_of(DType::float32, Values(9, 0.1))), ones);
  EXPECT_EQ(choices(queue(), squares(DType::uint16), {.range = SampleRange{-9.0, -1.0}}), ones);
}

TEST_P(BinRules, AnEmptyRangeIsWidenedByAHalf) {
  const Placed samples(queue(), column_of(DType::float32, {0, 0.75, 1, 1, 1.25, 2}));
  EXPECT_EQ(choose_bins(queue(), samples.view(), BinRule::sqrt, {.range = SampleRange{1.0, 1.0}}).bins, 4);
}

TEST_P(BinRules, BinsOfIntegersAreAtLeastOneWide) {
  Column column{DType::int8};
  for (int i = 0; i < 900; ++i) column.add(i % 4);
  EXPECT_EQ(choices(queue(), column), (Choices{3, 3, 3, 3, 3, 3, 3, 3}));
  EXPECT_TRUE(choose_bins(queue(), Placed(queue(), column).view(), BinRule::stone).at_search_limit);
}

TEST_P(BinRules, BadInputIsNamed) {
  const auto fd = [&](const Values& values, const BinRuleOptions& options = {}) {
    const Placed samples(queue(), column_of(DType::float64, values));
    return error_of([&] { choose_bins(queue(), samples.view(), BinRule::fd, options); });
  };
  EXPECT_TRUE(fd({-1e300, 0, 0, 1e-300, 1e-300, 1e300})
                  .starts_with("bins: expected at most 268435456 bins, found that the rule 'fd' asks for"));
  EXPECT_TRUE(fd({0, INFINITY}).starts_with("samples: an automatic range needs finite samples"));
  EXPECT_TRUE(fd({0, NAN}).starts_with("samples: an automatic range needs finite samples"));
  EXPECT_TRUE(
      fd({0}, {.range = SampleRange{1.0, 0.0}}).starts_with("range: expected min no larger than max"));
  EXPECT_TRUE(fd({0}, {.range = SampleRange{0.0, HUGE_VAL}}).starts_with("range: expected finite limits"));
  EXPECT_TRUE(refuses<UnsupportedType>("samples: expected one of the dtypes", [&] {
    choose_bins(queue(), queue().allocate(DType::complex64, {1}), BinRule::fd);
  }));
}

}  // namespace
}  // namespace ogive::test
