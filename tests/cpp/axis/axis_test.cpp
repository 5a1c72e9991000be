#include <cmath>
#include <numbers>

#include "axis/even_edges.hpp"
#include "support/backends.hpp"

namespace ogive::test {
namespace {

TEST(Axis, EvenEdgesAreThoseOfLinspace) {
  // numpy.linspace(0.1, 0.8, 6)
  EXPECT_EQ(std::get<0>(Axis::even(5, 0.1, 0.8).edges()),
            (std::vector{0.1, 0.24000000000000002, 0.38, 0.52, 0.66, 0.8}));
  EXPECT_EQ(std::get<0>(Axis::even(2, -1.5e308, 1.5e308).edges()), (std::vector{-1.5e308, 0.0, 1.5e308}));
}

TEST(Axis, EvenTicksAreExactOverAllOfInt64) {
  using Ticks = std::vector<std::int64_t>;
  const auto ticks = [](auto... arguments) { return std::get<1>(Axis::even_ticks(arguments...).edges()); };
  EXPECT_EQ(ticks(4, -3, 7), (Ticks{-3, -1, 2, 4, 7}));
  EXPECT_EQ(ticks(2, INT64_MIN + 1, INT64_MAX), (Ticks{INT64_MIN + 1, 0, INT64_MAX}));
  EXPECT_EQ(ticks(3, 5, 5), (Ticks{4, 5, 6, 7}));
  EXPECT_EQ(ticks(2, INT64_MAX, INT64_MAX), (Ticks{INT64_MAX - 2, INT64_MAX - 1, INT64_MAX}));
  EXPECT_EQ(ticks(2, INT64_MIN + 1, INT64_MIN + 1), (Ticks{INT64_MIN + 1, INT64_MIN + 2, INT64_MIN + 3}));
  EXPECT_TRUE(refuses("bins: too many bins for the range: 3 for 2 ticks", [] { Axis::even_ticks(3, 0, 2); }));
  EXPECT_TRUE(refuses("range: expected min no later than max", [] { Axis::even_ticks(1, 1, 0); }));
  EXPECT_TRUE(refuses("bins: expected 1 to", [] { Axis::even_ticks(0, 0, 1); }));
}

TEST(Axis, NumPysEdgesAreRoundedOnceAndBecomeFloat64WhereTheyRepeat) {
  const auto as_half = [](std::int64_t bins, double lo, double hi) {
    return detail::even_edges(bins, lo, hi, {.result = DType::float16}).value_or(detail::EvenEdges{});
  };
  // By way of the nearest float, this limit would become a tie and round down to 1.
  EXPECT_EQ(as_half(1, 0, 1 + 0x1p-11 + 0x1p-40).values, (std::vector{0.0, 1 + 0x1p-10}));
  EXPECT_EQ(as_half(2, 2048, 2050).values, (std::vector{2048.0, 2049.0, 2050.0}));
  EXPECT_EQ(as_half(2, 2048, 2050).dtype, DType::float64);
  EXPECT_FALSE(detail::even_edges(2, 3e18, 3e18));
}

TEST(Axis, LogEdgesAreTheNearestToTheTrueOnes) {
  EXPECT_EQ(std::get<0>(Axis::log(4, 1, 4).edges()),
            (std::vector{1.0, std::numbers::sqrt2, 2.0, 2 * std::numbers::sqrt2, 4.0}));
  EXPECT_EQ(std::get<0>(Axis::log(3, 2, 54).edges()), (std::vector{2.0, 6.0, 18.0, 54.0}));
  const Axis octaves = Axis::log(2097, 0x1p-1074, 0x1p1023);
  for (int i = 0; i <= 2097; ++i) ASSERT_EQ(std::get<0>(octaves.edges())[i], std::ldexp(1.0, i - 1074));
}

TEST(Axis, LogEdgesAreExactOnWholeDecades) {
  EXPECT_EQ(std::get<0>(Axis::log(6, 1e-5, 10).edges()),
            (std::vector{1e-5, 1e-4, 1e-3, 0.01, 0.1, 1.0, 10.0}));
  EXPECT_EQ(std::get<0>(Axis::log(3, 1e-300, 1e300).edges()), (std::vector{1e-300, 1e-100, 1e100, 1e300}));
  EXPECT_EQ(std::get<0>(Axis::log(70, 1e-7, 1).edges())[60], 0.1);
}

TEST(Axis, IsComparedByItsEdgesAsRealNumbers) {
  EXPECT_EQ(Axis::even(2, 0, 2), Axis::from_edges(std::vector<std::int64_t>{0, 1, 2}));
  EXPECT_NE(Axis::even(2, 0, 2), Axis::even(2, 0, 2, LastEdge::open));
  EXPECT_NE(Axis::even(1, 0, 0x1p60),
            Axis::from_edges(std::vector<std::int64_t>{0, (std::int64_t{1} << 60) + 1}));
}

TEST(Axis, RefusesWhatDefinesNoBins) {
  EXPECT_TRUE(refuses("bins: expected 1 to 268435456 bins, found 0", [] { Axis::even(0, 0, 1); }));
  EXPECT_TRUE(refuses("bins: expected 1 to", [] { Axis::even(INT64_MAX, 0, 1); }));
  EXPECT_TRUE(refuses("range: expected finite limits", [] { Axis::even(1, 0, INFINITY); }));
  EXPECT_TRUE(refuses("range: expected a minimum below the maximum", [] { Axis::even(1, 1, 1); }));
  EXPECT_TRUE(refuses("bins: too many bins for the range", [] { Axis::even(50, 5, 5 + 0x1p-48); }));
  EXPECT_TRUE(refuses("range: expected limits above zero", [] { Axis::log(1, 0, 1); }));
  EXPECT_TRUE(refuses("range: expected finite limits", [] { Axis::log(1, 1, NAN); }));
  EXPECT_TRUE(refuses("bins: too many bins for the range", [] { Axis::log(50, 5, 5 + 0x1p-48); }));
  EXPECT_TRUE(refuses("edges: expected a size of at least 2", [] { Axis::from_edges(std::vector{1.0}); }));
  EXPECT_TRUE(refuses("edges: expected numbers, found NaN at index 1",
                      [] { Axis::from_edges(std::vector{0.0F, NAN}); }));
  EXPECT_TRUE(refuses("edges: expected values that increase monotonically, found 4 after 9 at index 2",
                      [] { Axis::from_edges(std::vector<std::uint64_t>{0, 9, 4}); }));
}

}  // namespace
}  // namespace ogive::test
