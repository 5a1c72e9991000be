#include <algorithm>
#include <cmath>
#include <thread>

#include "support/arrays.hpp"
#include "support/backends.hpp"

namespace ogive::test {
namespace {

OGIVE_CONFORMANCE_SUITE(HistogramClass);

using Doubles = std::vector<double>;
using Integers = std::vector<std::int64_t>;
using Unsigned = std::vector<std::uint64_t>;

constexpr double inf = INFINITY;

/// The place of `x` among underflow, the bins, overflow and NaN.
std::size_t cell_by_search(long double x, const Axis& axis) {
  const std::vector<long double> edges = edges_of(axis);
  if (std::isnan(x)) return edges.size() + 1;
  if (x == edges.back() && axis.last_edge() == LastEdge::closed) return edges.size() - 1;
  return std::ranges::count_if(edges, [&](long double edge) { return edge <= x; });
}

/// Points on and between whole numbers, some NaN, with weights whose sums and squares never round.
struct Data {
  Column x{DType::float64};
  Column y{DType::int64};
  Column weights{DType::float64};

  explicit Data(int seed) {
    Random random(seed);
    const auto between = [&](int lo, int hi) { return std::uniform_int_distribution(lo, hi)(random); };
    for (int i = 0; i < 5000; ++i) {
      x.add(i % 50 == 0 ? NAN : between(-2, 16) / 2.0);
      y.add(between(-1, 10));
      weights.add(between(-8, 40) / 4.0);
    }
  }

  /// Each cell's sum of weights to a `power`, on an axis for x and one for y.
  Doubles sums(const std::vector<Axis>& axes, int power) const {
    const std::size_t row = axes[1].bins() + 3;
    Doubles cells((axes[0].bins() + 3) * row);
    for (std::size_t i = 0; i < x.bits.size(); ++i) {
      cells[cell_by_search(x.value(i), axes[0]) * row + cell_by_search(y.value(i), axes[1])] +=
          static_cast<double>(std::pow(weights.value(i), power));
    }
    return cells;
  }

  Histogram filled(const Queue& queue, const std::vector<Axis>& axes) const {
    Histogram histogram(axes, queue);
    histogram.fill({Placed(queue, x).view(), Placed(queue, y).view()},
                   {.weights = Placed(queue, weights).view()});
    return histogram;
  }
};

std::vector<Axis> two_axes() {
  return {Axis::even(7, 0, 7), Axis::from_edges(Integers{0, 1, 4, 4, 9}, LastEdge::open)};
}

Histogram one_bin(const Queue& queue) {
  return Histogram({Axis::even(1, 0, 1)}, queue);
}

/// Fills the first bin.
template <class Weight>
void weigh(Histogram& histogram, const std::vector<Weight>& weights) {
  histogram.fill(Doubles(weights.size()), {.weights = weights}).wait();
}

Histogram with_cells(const Queue& queue, const Doubles& edges, const Doubles& cells) {
  return Histogram::from_cells({Axis::from_edges(edges)}, cells, cells, queue);
}

TEST_P(HistogramClass, CountsEveryPieceOnceInItsBinOrFlowCell) {
  Histogram histogram(two_axes(), queue());
  Doubles expected = histogram.values(Flow::all);
  for (const int seed : {1, 2, 3}) {
    const Data data(seed);
    histogram.fill({Placed(queue(), data.x).view(), Placed(queue(), data.y, {.on_host = seed == 2}).view()});
    std::ranges::transform(expected, data.sums(two_axes(), 0), expected.begin(), std::plus{});
  }
  EXPECT_EQ(histogram.values(Flow::all), expected);
  EXPECT_EQ(histogram.variances(Flow::all), expected);
  EXPECT_EQ(histogram.sum(Flow::all), Number(std::int64_t{15000}));
  EXPECT_FALSE(histogram.weighted());
}

TEST_P(HistogramClass, SumsWeightsAndTheirSquares) {
  const Data data(4);
  const Histogram histogram = data.filled(queue(), two_axes());
  EXPECT_EQ(histogram.values(Flow::all), data.sums(two_axes(), 1));
  EXPECT_EQ(histogram.variances(Flow::all), data.sums(two_axes(), 2));
}

TEST_P(HistogramClass, ReadsTheBinsWithOrWithoutTheirFlowCells) {
  Histogram histogram({Axis::even(2, 0, 2)}, queue());
  histogram.fill(Doubles{-1, 0, 0, 2, 2, 2, 3, 3, 3, inf, NAN, NAN, NAN, NAN, NAN}).wait();
  EXPECT_EQ(histogram.values(), (Doubles{2, 3}));
  EXPECT_EQ(histogram.values(Flow::outliers), (Doubles{1, 2, 3, 4}));
  EXPECT_EQ((std::vector{histogram.underflow(), histogram.sum(), histogram.overflow(), histogram.nan()}),
            (std::vector<Number>{std::int64_t{1}, std::int64_t{5}, std::int64_t{4}, std::int64_t{5}}));
  const Placed out(queue(), poison(DType::int64, 2));
  histogram.copy_values(out.view()).wait();
  EXPECT_TRUE(same(out.read(), column_of(DType::int64, {2, 3})));
}

TEST_P(HistogramClass, TakesPointsAndASelection) {
  const Placed points(queue(), column_of(DType::float64, {0, 0, 0, 1, 1, 1, 1, 1, 1, 5}));
  const Placed where(queue(), column_of(DType::boolean, {1, 0, 1, 1, 1}));
  Histogram histogram({Axis::even(2, 0, 2), Axis::even(2, 0, 2)}, queue());
  histogram.fill_points(points.rows_of(2), {.selection = {.where = where.view()}});
  EXPECT_EQ(histogram.values(), (Doubles{1, 0, 0, 2}));
  EXPECT_EQ(histogram.overflow(0), Number(std::int64_t{0}));
  EXPECT_EQ(histogram.overflow(1), Number(std::int64_t{1}));
}

TEST_P(HistogramClass, TotalsWidenAsWeightsOfOtherKindsArrive) {
  constexpr std::int64_t large = (std::int64_t{1} << 60) + 1;
  Histogram histogram = one_bin(queue());
  histogram.fill(Doubles(2)).wait();
  weigh(histogram, Unsigned{large});
  histogram.fill(Doubles(1)).wait();
  EXPECT_EQ(histogram.sum(), Number(std::uint64_t{large + 3}));
  weigh(histogram, Integers{-large});
  weigh(histogram, Unsigned{4});
  EXPECT_EQ(histogram.sum(), Number(std::int64_t{7}));
  weigh(histogram, Doubles{0.5});
  weigh(histogram, Integers{2});
  histogram.fill(Doubles(1)).wait();
  EXPECT_EQ(histogram.sum(), Number(10.5));
}

TEST_P(HistogramClass, FloatTotalsRoundOnlyWhenTheyAreRead) {
  Histogram histogram = one_bin(queue());
  weigh(histogram, Doubles{1e17, 1, -1e17});
  EXPECT_EQ(histogram.values(), Doubles{1});
  weigh(histogram, Doubles{0x1p-53, 0x1p-53});
  EXPECT_EQ(histogram.values(), Doubles{1 + 0x1p-52});
  weigh(histogram, Doubles{1e300});
  EXPECT_EQ(histogram.values(), Doubles{1e300});
  weigh(histogram, Doubles{-1e300});
  EXPECT_EQ(histogram.values(), Doubles{1 + 0x1p-52});
}

TEST_P(HistogramClass, AnIntegerTotalThatDoesNotFitChangesNothing) {
  Histogram sums = one_bin(queue());
  weigh(sums, Integers{INT64_MAX});
  const Histogram counts = Histogram::from_cells(sums.axes(), Integers{0, INT64_MAX, 0, 0}, {}, queue());
  for (const Histogram& full : {sums, counts}) {
    Histogram histogram = full;
    EXPECT_THROW(histogram.fill(Doubles{0, 5}), InvalidArgument);
    EXPECT_THROW(weigh(histogram, Integers{1}), InvalidArgument);
    EXPECT_THROW(histogram += full, InvalidArgument);
    EXPECT_EQ(histogram, full);
    EXPECT_EQ(histogram.weighted(), full.weighted());
    histogram.fill(Doubles{5}).wait();
    EXPECT_EQ(histogram.overflow(), Number(std::int64_t{1}));
  }
  EXPECT_TRUE(refuses("weights: expected totals that fit int64", [&] { weigh(sums, Unsigned{UINT64_MAX}); }));
}

TEST_P(HistogramClass, AddsFromAnyDeviceAndToItself) {
  const Data data(5);
  Histogram total(two_axes(), queue());
  total += data.filled(cpu_queue(), two_axes());
  total += total;
  Doubles twice = data.sums(two_axes(), 2);
  for (double& cell : twice) cell *= 2;
  EXPECT_EQ(total.variances(Flow::all), twice);
  EXPECT_EQ(data.filled(cpu_queue(), two_axes()) + data.filled(queue(), two_axes()), total);

  Histogram counted = one_bin(queue());
  counted.fill(Doubles(3)).wait();
  Histogram weighed = one_bin(queue());
  weigh(weighed, Doubles{0.5});
  EXPECT_EQ((counted + weighed).values(), Doubles{3.5});
  EXPECT_EQ((weighed + counted).variances(), Doubles{3.25});
}

TEST_P(HistogramClass, CopiesAreIndependentAndMayChangeDevice) {
  Histogram original = one_bin(cpu_queue());
  original.fill(Doubles(1));
  original.move_to(queue());
  Histogram copy = original;
  original.fill(Doubles(1)).wait();
  copy.fill(Doubles(5)).wait();
  EXPECT_EQ(copy.queue().device(), queue().device());
  EXPECT_EQ(original.values(), Doubles{2});
  EXPECT_EQ(copy.values(), Doubles{6});
  EXPECT_NE(copy, original);
}

TEST_P(HistogramClass, ThreadsFillOneObject) {
  const Placed samples(queue(), column_of(DType::float64, std::vector<long double>(1000, 0.5)));
  Histogram histogram = one_bin(queue());
  const auto fill = [&](const FillOptions& options) {
    for (int i = 0; i < 20; ++i) histogram.fill(samples.view(), options);
  };
  std::thread counting(fill, FillOptions{});
  std::thread weighing(fill, FillOptions{.weights = samples.view()});
  fill({});
  counting.join();
  weighing.join();
  EXPECT_EQ(histogram.values(), Doubles{50000});
  EXPECT_EQ(histogram.variances(), Doubles{45000});
}

TEST_P(HistogramClass, SlicingAndRebinningEqualFillingTheNewAxes) {
  const Data data(6);
  const Histogram whole = data.filled(queue(), two_axes());
  const auto expect = [&](const Histogram& found, int axis, const Doubles& edges, LastEdge last) {
    std::vector<Axis> axes = two_axes();
    axes[axis] = Axis::from_edges(edges, last);
    EXPECT_EQ(found.axes(), axes);
    EXPECT_EQ(found.values(Flow::all), data.sums(axes, 1));
    EXPECT_EQ(found.variances(Flow::all), data.sums(axes, 2));
  };
  expect(whole.slice(0, 2, 4), 0, {2, 3, 4}, LastEdge::open);
  expect(whole.slice(0, 5, 7), 0, {5, 6, 7}, LastEdge::closed);
  expect(whole.slice(1, 1, 3), 1, {1, 4, 4}, LastEdge::open);
  expect(whole.rebin(0, 3), 0, {0, 3, 6}, LastEdge::open);
  expect(whole.rebin(0, 7), 0, {0, 7}, LastEdge::closed);
  expect(whole.rebin(1, 2), 1, {0, 4, 9}, LastEdge::open);
}

TEST_P(HistogramClass, ProjectingEqualsFillingTheKeptColumns) {
  const Data data(7);
  const std::vector<Axis> axes = two_axes();
  const Placed x(queue(), data.x);
  const Placed y(queue(), data.y);
  const FillOptions weighted{.weights = Placed(queue(), data.weights).view()};
  Histogram only_y({axes[1]}, queue());
  only_y.fill(y.view(), weighted);
  Histogram swapped({axes[1], axes[0]}, queue());
  swapped.fill({y.view(), x.view()}, weighted);
  EXPECT_EQ(data.filled(queue(), axes).project({1}), only_y);
  EXPECT_EQ(data.filled(queue(), axes).project({1, 0}), swapped);
}

TEST_P(HistogramClass, MergedCellsAreExactSums) {
  const Histogram histogram = with_cells(queue(), {0, 1, 2, 3}, {0, 1e300, 1, -1e300, 0, 0});
  EXPECT_EQ(histogram.rebin(0, 3).values(), Doubles{1});
  EXPECT_EQ(histogram.sum(), Number(1.0));
  const Histogram full =
      Histogram::from_cells({Axis::even(2, 0, 2)}, Integers{0, INT64_MAX, 1, 0, 0}, {}, queue());
  EXPECT_THROW(full.rebin(0, 2), InvalidArgument);
}

TEST_P(HistogramClass, DescribesItsDistribution) {
  const Histogram histogram = with_cells(queue(), {0, 1, 3, 4, 8}, {1, 2, 0, 2, 4, 1, 100});
  EXPECT_EQ(histogram.density(), (Doubles{0.25, 0, 0.25, 0.125}));
  EXPECT_EQ(histogram.cdf(), (Doubles{0.1, 0.3, 0.3, 0.5, 0.9}));
  EXPECT_EQ(histogram.cdf(0, false), (Doubles{0, 0.25, 0.25, 0.5, 1}));
  EXPECT_EQ(histogram.quantiles({0, 0.05, 0.1, 0.3, 0.9, 0.95, 1}),
            (std::vector<WideReal>{-inf, -inf, 0, 1, 8, inf, inf}));
  EXPECT_EQ(histogram.quantiles({0, 0.125, 0.375, 0.75, 1}, 0, false),
            (std::vector<WideReal>{0, 0.5, 3.5, 6, 8}));
}

TEST(HistogramStatistics, HoldForOddEdgesAndTotals) {
  const Queue cpu = cpu_queue();
  const Histogram odd = with_cells(cpu, {-inf, 0, 0, 1, 1}, {0, 1, 0, 1, 2, 0, 0});
  EXPECT_EQ(odd.density(), (Doubles{0, 0, 0.25, inf}));
  EXPECT_EQ(odd.quantiles({0.125, 0.25, 0.75}), (std::vector<WideReal>{-inf, 0, 1}));
  EXPECT_EQ(with_cells(cpu, {-0x1p1023, 0x1p1023}, {0, 1, 0, 0}).density(), Doubles{0x1p-1024});

  const Histogram empty = one_bin(cpu);
  EXPECT_TRUE(std::isnan(empty.density()[0]) && std::isnan(empty.cdf()[1]) &&
              std::isnan(empty.quantiles({0})[0]));

  const Histogram negative = with_cells(cpu, {0, 1, 2, 3}, {0, 1e30, 1, -1e30, 0, 0});
  EXPECT_EQ(negative.cdf(), (Doubles{0, 1e30, 1e30, 1}));
  EXPECT_TRUE(
      refuses("histogram: quantiles need totals that are not negative", [&] { negative.quantiles({1}); }));
}

TEST(HistogramErrors, SayHowTheAxesOfAnAddendDiffer) {
  const auto error = [](std::vector<Axis> axes) {
    return error_of([&] { Histogram({Axis::even(2, 0, 2)}) += Histogram(axes); });
  };
  EXPECT_EQ(error(two_axes()), "other: expected 1 axis, found 2");
  EXPECT_EQ(error({Axis::even(3, 0, 2)}), "other: expected axis 0 to have 2 bins, found 3");
  EXPECT_EQ(error({Axis::even(2, 0, 3)}), "other: expected axis 0 to have edge 1 at 1, found it at 1.5");
  EXPECT_EQ(error({Axis::even(2, 0, 2, LastEdge::open)}),
            "other: expected axis 0 to have its last edge closed, found it open");
  EXPECT_EQ(error({Axis::from_edges(Integers{0, 1, 2})}), "no error");
}

TEST(HistogramErrors, NameTheArgumentAndChangeNothing) {
  Histogram h(two_axes());
  const Doubles x(3);
  const std::vector<std::complex<float>> complex(3);
  EXPECT_TRUE(refuses("axes: expected at least one", [] { Histogram(std::vector<Axis>{}); }));
  EXPECT_TRUE(refuses("bins: expected at most", [] { Histogram(std::vector(4, Axis::even(1000, 0, 1))); }));
  EXPECT_TRUE(refuses("samples: expected a column for each of 2 axes, found 1", [&] { h.fill(x); }));
  EXPECT_TRUE(refuses("samples: expected the same shape as the first", [&] { h.fill({x, Doubles(2)}); }));
  EXPECT_TRUE(refuses("points: expected a last dimension of 2", [&] { h.fill_points(x); }));
  EXPECT_TRUE(refuses("weights: expected the same shape", [&] { h.fill({x, x}, {.weights = Doubles(2)}); }));
  EXPECT_TRUE(refuses<UnsupportedType>("weights:", [&] { h.fill({x, x}, {.weights = complex}); }));
  EXPECT_TRUE(refuses("where:", [&] { h.fill({x, x}, {.weights = x, .selection = {.where = x}}); }));
  EXPECT_TRUE(refuses("axis: expected 0 to 1, found 2", [&] { h.underflow(2); }));
  EXPECT_TRUE(refuses("axes: expected each at most once", [&] { h.project({1, 1}); }));
  EXPECT_TRUE(refuses("start, stop: expected", [&] { h.slice(0, 3, 3); }));
  EXPECT_TRUE(refuses("factor: expected 1 to 4, found 5", [&] { h.rebin(1, 5); }));
  EXPECT_TRUE(refuses("q: expected values from 0 to 1", [&] { h.quantiles({NAN}); }));
  EXPECT_TRUE(
      refuses("values: expected the same shape as the axes", [&] { Histogram::from_cells(h.axes(), x); }));
  EXPECT_TRUE(refuses("values: expected counts",
                      [] { Histogram::from_cells({Axis::even(1, 0, 1)}, Integers{0, -1, 0, 0}); }));
  EXPECT_FALSE(h.weighted());
  EXPECT_EQ(h, Histogram(two_axes()));
}

}  // namespace
}  // namespace ogive::test
