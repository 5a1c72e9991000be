#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/backends.hpp"
#include "support/totals.hpp"

namespace ogive::test {
namespace {

using detail::Counters;
using enum DType;

OGIVE_CONFORMANCE_SUITE(Cells);

/// About [0, 100], with a tenth of any bits at all.
Column mostly_inside(DType dtype, std::int64_t size, Random& random) {
  Column samples = random_uniform(dtype, size, -5, 105, random);
  const Column wild = random_bits(dtype, size / 10, random);
  for (const std::uint64_t bits : wild.bits) samples.bits[random() % size] = bits;
  if (size > 0 && dtype == time64) samples.bits[random() % size] = std::uint64_t{1} << 63U;
  if (size > 0 && is_floating(dtype)) samples.bits[random() % size] = column_of(dtype, {NAN}).bits[0];
  return samples;
}

Axis uneven(int bins) {
  std::vector<double> edges;
  for (int i = 0; i <= bins; ++i) edges.push_back(100.0 * i * i / bins / bins);
  return Axis::from_edges(edges, LastEdge::open);
}

Problem batched(DType dtype, const Shape& shape, int batch_dimensions, int bins, Random& random) {
  const std::int64_t size = std::reduce(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies{});
  return {.samples = {mostly_inside(dtype, size, random)},
          .axes = {Axis::even(bins, 0, 100)},
          .shape = shape,
          .batch_dimensions = batch_dimensions};
}

TEST_P(Cells, ColumnsOfAnyTypesAndAxesOfAnyKindsMix) {
  Random random(1);
  for (const DType dtype : histogram_dtypes()) {
    for (const bool flow : {false, true}) {
      ASSERT_TRUE(totals_match(
          queue(), {.samples = {mostly_inside(dtype, 3001, random), mostly_inside(float32, 3001, random),
                                mostly_inside(dtype, 3001, random)},
                    .axes = {Axis::even(5, 0, 100), uneven(7), uneven(3)},
                    .flow = flow}));
    }
  }
}

TEST_P(Cells, FlowCellsHoldEverySample) {
  const Problem problem{
      .samples = {column_of(float32, {-INFINITY, -1, 0, 1, 2, 2.5, INFINITY, NAN, -NAN, 9})},
      .axes = {Axis::even(2, 0, 2)},
      .flow = true};
  EXPECT_TRUE(same(run(queue(), problem, {}, poison(int64, 5)), column_of(int64, {2, 1, 2, 3, 2})));
  Random random(2);
  for (const DType dtype : histogram_dtypes()) {
    for (const Axis& axis : {Axis::even(9, 0, 100), Axis::even(4, -1e30, 1e30), Axis::even(2, 1e25, 1e26)})
      ASSERT_TRUE(totals_match(
          queue(), {.samples = {mostly_inside(dtype, 2000, random)}, .axes = {axis}, .flow = true}));
  }
}

TEST_P(Cells, TwoDimensionsAgreeUnderEveryStrategy) {
  Random random(3);
  for (const DType dtype : {float32, float64, int32}) {
    for (const int bins : {8, 130}) {
      const Problem problem{{mostly_inside(dtype, 35003, random), mostly_inside(dtype, 35003, random)},
                            {Axis::even(bins, 0, 100), uneven(bins + 1)}};
      const Column expected = expected_totals(problem);
      for (const Counters counters :
           {Counters::privatised, Counters::packed, Counters::global, Counters::partitioned}) {
        tuning().counters = counters;
        ASSERT_TRUE(same(run(queue(), problem, {}, poison(int64, expected.size())), expected)) << bins;
      }
    }
  }
}

TEST_P(Cells, TwoEvenAxesCountStretchesOfTiesAndOfEdges) {
  Random random(11);
  tuning().counters = Counters::privatised;
  for (const DType dtype : {float32, float64}) {
    for (const std::int64_t size : {63, 130, 50021}) {
      Problem problem{{mostly_inside(dtype, size, random), mostly_inside(dtype, size, random)},
                      {Axis::even(70, 0, 100), Axis::even(90, 0, 99, LastEdge::open)}};
      for (std::size_t axis = 0; size > 50000 && axis < 2; ++axis) {
        std::vector<std::uint64_t>& bits = problem.samples[axis].bits;
        std::fill_n(&bits[16000], 2000, column_of(dtype, {50}).bits[0]);
        Column edges{dtype};
        for (const long double edge : edges_of(problem.axes[axis])) edges.add_with_neighbours(edge);
        for (std::size_t i = 0; i < 9000; ++i)
          bits[1000 + 3000 * axis + i] = edges.bits[random() % edges.size()];
      }
      ASSERT_TRUE(totals_match(queue(), problem)) << size;
    }
  }
}

TEST_P(Cells, PointsAreReadAsColumns) {
  const Placed points(queue(), column_of(float32, {0.5, -25, 1.5, -5, 1.5, -15}));
  std::vector<double> counts{1, 0, 0, 0, 0, 0.5};
  histogramdd(queue(), points.rows_of(2), {Axis::even(2, 0, 2), Axis::even(3, -30, 0)}, counts,
              {.accumulate = true})
      .wait();
  EXPECT_EQ(counts, (std::vector<double>{2, 0, 0, 0, 1, 1.5}));
}

TEST_P(Cells, EachRowHasItsOwnHistogram) {
  Random random(4);
  for (const Shape& shape : {Shape{50, 333}, {2, 20001}, {3000, 1}, {700, 6}, {5, 0}, {0, 5}}) {
    for (const DType dtype : {float32, uint8, int32}) {
      Problem problem = batched(dtype, shape, 1, 60, random);
      ASSERT_TRUE(totals_match(queue(), problem)) << shape[0];
      problem.weights = random_uniform(float32, problem.samples[0].size(), -1, 1, random);
      ASSERT_TRUE(totals_match(queue(), problem)) << shape[0];
    }
  }
}

TEST_P(Cells, InterleavedChannelsEachHaveTheirOwnHistogram) {
  Random random(5);
  for (const std::int64_t channels : {2, 3, 4, 5, 70}) {
    for (const DType dtype : {uint8, uint16, float32}) {
      tuning().counters = dtype == uint16 && channels < 5 ? std::optional(Counters::packed) : std::nullopt;
      const std::int64_t height = channels < 70 ? 41 : 3;
      ASSERT_TRUE(totals_match(queue(), batched(dtype, {2, channels, height, 31}, 2, 17, random),
                               {.order = {0, 2, 3, 1}}))
          << channels;
    }
  }
}

TEST_P(Cells, EachChannelOfABatchOfPlanarImagesIsReadPlaneByPlane) {
  Random random(16);
  for (const DType dtype : {uint8, int16, float64}) {
    for (const std::int64_t side : {17, 43}) {
      ASSERT_TRUE(
          totals_match(queue(), batched(dtype, {3, 15, side, side}, 1, 40, random), {.order = {1, 0, 2, 3}}))
          << side;
    }
  }
}

TEST_P(Cells, AMaskInRunsServesEveryChannelOfACroppedImage) {
  Random random(17);
  constexpr std::int64_t height = 40;
  constexpr std::int64_t width = 130;
  constexpr std::int64_t pitch = 141;
  for (const std::int64_t channels : {1, 3, 4}) {
    const Column pixels = random_bits(uint8, height * pitch * channels, random);
    Column mask{boolean};
    for (int i = 0; i < height * width; ++i)
      mask.bits.push_back(i / 300 % 3 == 2 ? random() % 2 : i / 300 % 3 * 255);
    Problem cropped{.samples = {{uint8}},
                    .axes = {Axis::even(100, 0, 256)},
                    .shape = {channels, height, width},
                    .batch_dimensions = 1};
    Column kept{boolean};
    for (int i = 0; i < channels * height * width; ++i) {
      cropped.samples[0].bits.push_back(
          pixels.bits[(i / width % height * pitch + i % width) * channels + i / (height * width)]);
      kept.bits.push_back(mask.bits[i % (height * width)]);
    }
    const ArrayView image =
        Placed(queue(), pixels).view().restrided(cropped.shape, {1, pitch * channels, channels});
    const ArrayView where = Placed(queue(), mask).view().restrided(cropped.shape, {0, width, 1});
    const Placed counts(queue(), poison(int64, channels * 100));
    histogram(queue(), image, cropped.axes[0], counts.view(), {.batch_dimensions = 1}).wait();
    ASSERT_TRUE(same(counts.read(), expected_totals(cropped))) << channels;
    cropped.where = kept;
    histogram(queue(), image, cropped.axes[0], counts.view(), {.selection = {where}, .batch_dimensions = 1})
        .wait();
    ASSERT_TRUE(same(counts.read(), expected_totals(cropped))) << channels << " with a mask";
  }
}

TEST_P(Cells, ACroppedImageWithoutItsAlphaIsReadInPlace) {
  Random random(6);
  const Column pixels = random_bits(uint8, std::int64_t{60} * 50 * 4, random);
  Problem cropped{
      .samples = {{uint8}}, .axes = {Axis::even(16, 0, 256)}, .shape = {3, 40, 30}, .batch_dimensions = 1};
  for (int i = 0; i < 3 * 40 * 30; ++i)
    cropped.samples[0].bits.push_back(pixels.bits[(10 + i / 30 % 40) * 200 + (5 + i % 30) * 4 + i / 1200]);
  const Placed counts(queue(), poison(int64, 48));
  const ArrayView view =
      Placed(queue(), pixels).view().restrided(cropped.shape, {1, 200, 4}, 10 * 200 + 5 * 4);
  histogram(queue(), view, cropped.axes[0], counts.view(), {.batch_dimensions = 1}).wait();
  EXPECT_TRUE(same(counts.read(), expected_totals(cropped)));
}

TEST_P(Cells, RandomProblemsInRandomLayoutsAgreeWithTheOracle) {
  Random random(7);
  const auto one_in = [&](int n) { return random() % n == 0; };
  const auto placement = [&] {
    return one_in(2) ? Placement{} : odd_placements()[random() % odd_placements().size()];
  };
  const std::vector dtypes{float32, float64, uint8, int64};
  for (int round = 0; round < 120; ++round) {
    tuning().counters = round % 3 == 0 ? std::optional(Counters::partitioned) : std::nullopt;
    Shape shape(1 + random() % 3);
    for (std::int64_t& length : shape)
      length = 1 + static_cast<std::int64_t>(random() % (one_in(2) ? 4 : 30));
    Problem problem = batched(dtypes[random() % 4], shape, static_cast<int>(random() % shape.size()),
                              1 + round % 9, random);
    const std::int64_t size = problem.samples[0].size();
    if (one_in(2)) {
      problem.samples.push_back(mostly_inside(dtypes[random() % 4], size, random));
      problem.axes.push_back(uneven(3));
    }
    if (one_in(2)) problem.weights = random_uniform(dtypes[random() % 4], size, -1e6, 1e6, random);
    if (one_in(3)) problem.where = random_bits(boolean, size, random);
    if (one_in(3)) problem.nulls = random_bits(boolean, size, random);
    if (!problem.weights && one_in(3)) problem.total_type = float64;
    problem.flow = one_in(3);
    Layout layout{placement(), placement(), placement(), std::vector<int>(shape.size())};
    std::iota(layout.order.begin(), layout.order.end(), 0);
    std::ranges::shuffle(layout.order, random);
    ASSERT_TRUE(totals_match(queue(), problem, layout)) << " round " << round;
  }
}

TEST_P(Cells, MaskedSamplesAreLeftOutOfTheRange) {
  std::vector<long double> values(30000, NAN);
  Column where{boolean, std::vector<std::uint64_t>(values.size())};
  for (const int i : {7, 12000, 29999}) std::tie(values[i], where.bits[i]) = std::pair(i, 1);
  for (const Placement& placement : {Placement{}, Placement{.step = -2}, Placement{.on_host = true}}) {
    const Placed samples(queue(), column_of(float32, values), placement);
    const ArrayView flags = Placed(queue(), where).view();
    const SampleRange range =
        sample_range(queue(), samples.view(), {{.where = flags}}).value_or(SampleRange{});
    EXPECT_EQ(range.lowest, Number(7.0));
    EXPECT_EQ(range.highest, Number(29999.0));
    EXPECT_FALSE(sample_range(queue(), samples.view(), {{.where = flags, .nulls = {flags}}}));
  }
}

TEST(CellChecks, BadArgumentsAreNamedBeforeAnythingIsAllocated) {
  const std::vector<float> four(4);
  const std::vector<float> three(3);
  std::vector<std::int64_t> counts(4);
  const Axis axis = Axis::even(2, 0, 1);
  const auto with = [&](const std::vector<Coordinate>& coordinates, const HistogramOptions& options = {}) {
    return [&, coordinates, options] { histogramdd(cpu_queue(), coordinates, counts, options); };
  };
  EXPECT_TRUE(refuses("samples: expected coordinates of one shape, found (4,) and (3,)",
                      with({{four, axis}, {three, axis}})));
  EXPECT_TRUE(refuses("samples: expected at least one", with({})));
  EXPECT_TRUE(refuses("bins: expected at most 1073741824 cells",
                      with(std::vector(4, Coordinate{four, Axis::even(65536, 0, 1)}))));
  EXPECT_TRUE(
      refuses("batch_dimensions: expected 0 to 1, found 2", with({{four, axis}}, {.batch_dimensions = 2})));
  EXPECT_TRUE(refuses<UnsupportedType>("where: expected dtype bool",
                                       with({{four, axis}}, {.selection = {.where = four}})));
  EXPECT_TRUE(refuses("nulls: expected the same shape",
                      with({{four, axis}}, {.selection = {.nulls = {ArrayView(three).retyped(boolean)}}})));
  EXPECT_TRUE(refuses("points: expected a last dimension of 2",
                      [&] { histogramdd(cpu_queue(), four, {axis, axis}, counts); }));
}

TEST_P(Cells, ManyColumnsOfMixedTypesAreReadInOnePass) {
  Random random(11);
  Problem problem{{}, {}};
  for (const DType dtype : {float32, int16, float64, uint8, float16, int64, bfloat16, int32, float32}) {
    problem.samples.push_back(random_uniform(dtype, 3000, 0, 100, random));
    problem.axes.push_back(Axis::from_edges(std::vector{2.0, 40.0, 99.0}));
  }
  problem.where = random_bits(boolean, 3000, random);
  EXPECT_TRUE(totals_match(queue(), problem));
  problem.weights = random_uniform(float64, 3000, -1, 1, random);
  EXPECT_TRUE(totals_match(queue(), problem));
}

TEST_P(Cells, ManyShortRowsShareAWorkGroup) {
  Random random(12);
  for (const std::int64_t length : {1, 30, 301}) {
    Problem problem{{random_uniform(float32, 777 * length, -1, 9, random)}, {Axis::even(7, 0, 8)}};
    problem.shape = {777, length};
    problem.batch_dimensions = 1;
    EXPECT_TRUE(totals_match(queue(), problem)) << length;
    problem.weights = random_uniform(float32, 777 * length, -1, 1, random);
    EXPECT_TRUE(totals_match(queue(), problem)) << length;
  }
}

TEST_P(Cells, AFewValuesAreFoundAmongManyEdges) {
  Column edges{float64};
  for (int i = 0; i < 400; ++i) edges.add(std::floor(i / 2.0) - 100);
  const Column x = column_of(float32, {NAN, -INFINITY, INFINITY, -100, -0.0L, 0.5, 99, 99.5, -101});
  for (int direction = 0; direction < 2; ++direction, std::ranges::reverse(edges.bits)) {
    for (const bool right : {false, true}) EXPECT_TRUE(indices_match(queue(), x, edges, right));
  }
}

}  // namespace
}  // namespace ogive::test
