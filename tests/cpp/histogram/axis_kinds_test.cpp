// Circular axes, categories and growing axes in a Histogram, and its cuts and arithmetic.

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>

#include "support/backends.hpp"
#include "support/dice.hpp"

namespace ogive::test {
namespace {

OGIVE_CONFORMANCE_SUITE(AxisKinds);

using Doubles = std::vector<double>;
using Integers = std::vector<std::int64_t>;
using Strings = std::vector<std::string>;

constexpr double inf = INFINITY;

/// The place of `x` among underflow, the bins, overflow and NaN. fmod is exact, and so is moving an edge by a
/// few periods, for the axes here.
std::size_t cell_on_circle(long double x, const std::vector<long double>& edges) {
  if (!std::isfinite(x)) return edges.size() + 1;
  const long double period = edges.back() - edges.front();
  const long double rest = std::fmod(x, period);
  long double shift = -4 * period;
  while (rest >= edges.back() + shift) shift += period;
  return std::ranges::count_if(edges, [&](long double edge) { return edge + shift <= rest; });
}

Doubles filled(const Queue& queue, const Axis& axis, const ArrayView& samples) {
  Histogram histogram({axis}, queue);
  histogram.fill(samples);
  return histogram.values(Flow::all);
}

TEST_P(AxisKinds, ACircularAxisWrapsEveryDTypeAsRealNumbers) {
  constexpr double pi = std::numbers::pi;
  Dice dice{Random(1)};
  for (const Axis& plain : {Axis::even(8, 0, 360), Axis::even(4, -pi, pi), Axis::even(3, 0.1, 0.7),
                            Axis::integer(-3, 4), Axis::from_edges(Doubles{-0.25, 0, 0, 23.5})}) {
    const Axis axis = plain.circular();
    const std::vector<long double> edges = edges_of(axis);
    for (const DType dtype : histogram_dtypes()) {
      Column samples = random_bits(dtype, 300, dice.random);
      for (int i = 0; i < 300; ++i)
        samples.add_with_neighbours(dice.one_of(edges) +
                                    dice.between(-9, 9) * (edges.back() - edges.front()));
      Doubles expected(edges.size() + 2);
      for (std::int64_t i = 0; i < samples.size(); ++i) ++expected[cell_on_circle(samples.value(i), edges)];
      EXPECT_EQ(filled(queue(), axis, Placed(queue(), samples, dice.placement()).view()), expected)
          << name(dtype) << " up to " << edges.back();
    }
  }
}

TEST_P(AxisKinds, ACategoryFindsDenseAndScatteredLabelsOfEveryIntegerType) {
  Dice dice{Random(2)};
  for (const Integers& labels : {Integers{}, Integers{3, 1, 0}, Integers{-7, 200, 11, 12, -128},
                                 Integers{INT64_MAX, 5, INT64_MIN, 70'000, 1 << 30, 4, INT64_MAX - 2}}) {
    const Axis axis = Axis::category(labels);
    for (const DType dtype : bincount_dtypes()) {
      Column samples = random_bits(dtype, 3000, dice.random);
      for (int i = 0; i < 1000 && !labels.empty(); ++i) samples.add_with_neighbours(dice.one_of(labels));
      Doubles expected(labels.size() + 3);
      for (std::int64_t i = 0; i < samples.size(); ++i)
        ++expected[1 + std::ranges::find(labels, samples.value(i), [](long double x) { return x; }) -
                   labels.begin()];
      EXPECT_EQ(filled(queue(), axis, Placed(queue(), samples, dice.placement()).view()), expected)
          << name(dtype);
      if (labels.empty()) continue;
      Integers counts(labels.size());
      histogram(queue(), Placed(queue(), samples).view(), axis, counts).wait();
      EXPECT_EQ(Doubles(counts.begin(), counts.end()), Doubles(expected.begin() + 1, expected.end() - 2))
          << name(dtype);
    }
  }
  EXPECT_TRUE(refuses<UnsupportedType>("samples: expected integers or strings",
                                       [&] { filled(queue(), Axis::category(Integers{1}), Doubles{1}); }));
  EXPECT_TRUE(refuses("labels: expected each at most once", [] { Axis::category(Strings{"a", "a"}); }));
}

TEST_P(AxisKinds, StringsArriveAsCodesAndOnlyThoseThatOccurAreAdded) {
  DictionaryEncoder encoder;
  encoder.encode("unused");
  std::vector<std::int32_t> codes;
  for (const char* text : {"mu", "e", "mu", "tau"}) codes.push_back(encoder.encode(text));
  codes.push_back(99);
  const auto fill = [&](const Axis& axis) {
    Histogram histogram({axis}, queue());
    histogram.fill_in_units({{codes, axis.with_dictionary(encoder.dictionary())}}).wait();
    return histogram;
  };
  EXPECT_EQ(fill(Axis::category(Strings{"e", "mu"})).values(Flow::all), (Doubles{0, 1, 2, 1, 1}));
  const Histogram grown = fill(Axis::category(Strings{"tau"}).growing());
  EXPECT_EQ(grown.axes()[0].labels(), Axis::Labels(Strings{"tau", "mu", "e"}));
  EXPECT_EQ(grown.values(Flow::all), (Doubles{0, 1, 2, 1, 0, 1}));
  EXPECT_EQ(grown.axes()[0].index("e"), 2);
}

TEST_P(AxisKinds, AGrowingCategoryFindsEveryDistinctInteger) {
  Dice dice{Random(3)};
  const Column labels = random_bits(DType::int64, 200, dice.random);
  Histogram histogram({Axis::category().growing()}, queue());
  std::map<long double, double> expected;
  for (int fill = 0; fill < 3; ++fill) {
    Column samples = column_of(DType::int64, {INT64_MIN, 0x1p63L - 1, 0, 1});
    // The second fill has labels that only its last samples show, and the third has none.
    samples.bits.resize(fill == 0 ? 4 : 20'000, labels.bits[fill]);
    for (int i = 0; i < 150 && fill < 2; ++i) samples.bits.push_back(dice.one_of(labels.bits));
    for (std::int64_t i = 0; i < samples.size(); ++i) ++expected[samples.value(i)];
    histogram.fill(Placed(queue(), samples).view());
  }
  std::map<long double, double> found;
  const Doubles values = histogram.values();
  for (std::size_t i = 0; i < values.size(); ++i)
    found[std::get<Integers>(histogram.axes()[0].labels())[i]] = values[i];
  EXPECT_EQ(found, expected);
}

TEST_P(AxisKinds, GrowthDoesNotDependOnHowTheSamplesAreCut) {
  Dice dice{Random(4)};
  const std::vector axes{Axis::even(3, 0.1, 0.4).growing(), Axis::even_ticks(3, 0, 10).growing()};
  const Column x = random_uniform(DType::float32, 600, -3, 5, dice.random);
  const Placed xs(queue(), x);
  const Placed ys(queue(), random_uniform(DType::int16, 600, -50, 90, dice.random));
  const Placed weights(queue(), random_uniform(DType::float64, 600, -1, 1, dice.random));
  const auto add = [&](Histogram& histogram, std::int64_t first, std::int64_t count) {
    histogram.fill({xs.view().rows(first, count), ys.view().rows(first, count)},
                   {.weights = weights.view().rows(first, count)});
  };
  Histogram whole(axes, queue());
  Histogram in_pieces(axes, queue());
  Histogram merged(axes, queue());
  add(whole, 0, 600);
  for (const auto& [first, count] : {std::pair(0, 1), {1, 2}, {3, 5}, {8, 592}}) {
    add(in_pieces, first, count);
    Histogram piece(axes, queue());
    add(piece, first, count);
    merged = piece + merged;
  }
  Histogram fixed({Axis::from_edges(std::get<Doubles>(whole.axes()[0].edges()), LastEdge::open),
                   Axis::from_edges(std::get<Integers>(whole.axes()[1].edges()), LastEdge::open)});
  fixed.move_to(queue());
  add(fixed, 0, 600);
  EXPECT_EQ(whole.sum(), whole.sum(Flow::all));
  EXPECT_TRUE(whole == fixed);
  EXPECT_TRUE(in_pieces == fixed);
  EXPECT_TRUE(merged == fixed);
}

TEST_P(AxisKinds, OnlySelectedFiniteSamplesMakeAnAxisGrow) {
  for (const DType dtype : {DType::float16, DType::float32, DType::float64}) {
    Column samples = column_of(dtype, {inf, -inf, NAN, 2, -1, 900});
    Column where = column_of(DType::boolean, {1, 1, 1, 1, 1, 0});
    for (int i = 0; i < 94; ++i) {
      samples.add(0.5);
      where.add(1);
    }
    Histogram histogram({Axis::even(2, 0, 2).growing()}, queue());
    histogram.fill(Placed(queue(), samples).view().rows(0, 5));
    histogram.fill(Placed(queue(), samples).view(), {.selection = {Placed(queue(), where).view()}});
    EXPECT_EQ(histogram.axes()[0].edges(), Axis::Edges(Doubles{-1, 0, 1, 2, 3}));
    EXPECT_EQ(histogram.values(Flow::all), (Doubles{2, 2, 94, 0, 2, 2, 2}));
  }
}

TEST_P(AxisKinds, GrowthPastALimitChangesNothing) {
  Histogram histogram({Axis::integer(0, 1).growing(), Axis::even(1, 0, 1).growing()}, queue());
  histogram.fill({Integers{0}, Doubles{0}}).wait();
  const Histogram before = histogram;
  EXPECT_TRUE(refuses("samples: expected values that a growing axis reaches",
                      [&] { histogram.fill({Integers{5}, Doubles{1e300}}); }));
  EXPECT_TRUE(refuses("samples: expected values that the axes reach",
                      [&] { histogram.fill({Integers{50'000}, Doubles{5e4}}); }));
  EXPECT_TRUE(histogram == before);
}

TEST_P(AxisKinds, BroadcastColumnsGiveTheCellsOfTheirCopies) {
  Dice dice{Random(5)};
  for (const auto& [n, variations] : {std::pair<std::int64_t, std::int64_t>(700, 37), {40, 600}, {900, 3}}) {
    const std::vector axes{Axis::even(5, 0, 1), Axis::integer(0, variations)};
    const Placed x(queue(), random_uniform(DType::float32, n, -0.1, 1.1, dice.random));
    Integers numbers(variations);
    std::iota(numbers.begin(), numbers.end(), 0);
    const Placed weights(queue(), random_uniform(DType::float64, n * variations, 0, 1, dice.random));
    const Shape shape{n, variations};
    for (const Shape& strides : {Shape{8 * variations, 8}, Shape{8, 8 * n}}) {
      Histogram together(axes, queue());
      together.fill({x.view().restrided(shape, {4, 0}), ArrayView(numbers).restrided(shape, {0, 8})},
                    {.weights = weights.view().restrided(shape, strides)});
      Histogram alone({axes[0]}, queue());
      alone.fill(x.view(), {.weights = weights.view().restrided({n}, {strides[0]}, 2 * strides[1])});
      EXPECT_TRUE(together.select({BinSlice{}, BinSum::only(2)}) == alone);
    }
  }
}

TEST_P(AxisKinds, RowsOfAnyWeightsAreSummedExactly) {
  Dice dice{Random(6)};
  for (const auto& [n, length] : {std::pair<std::int64_t, std::int64_t>(70'000, 9), {500, 101}, {100, 700}}) {
    const Shape shape{n, length};
    Column weights = random_uniform(DType::float64, n * length / 2, 0, 1, dice.random);
    while (weights.size() < n * length)
      weights.add(dice.one_in(300) ? dice.magnitude(-300, 300) : dice.real(-1e9, 1e9));
    weights.bits[77] = column_of(DType::float64, {inf}).bits[0];
    const Placed placed(queue(), weights);
    const Placed x(queue(), random_uniform(DType::float32, n, -0.01, 1.5, dice.random));
    const Placed variation(queue(), random_uniform(DType::int16, length, -1, 12, dice.random));
    const Placed where(queue(), random_uniform(DType::uint8, n, 0, 30, dice.random));
    const auto filled_from = [&](bool copied) {
      const auto spread = [&](const ArrayView& column, Shape strides) {
        const ArrayView view = column.restrided(shape, std::move(strides));
        const ArrayView copy = queue().allocate(view.dtype(), shape);
        queue().copy(view, copy).wait();
        return copied ? copy : view;
      };
      Histogram histogram({Axis::integer(0, 10), Axis::even(1, 0, 1.4)}, queue());
      histogram.fill({spread(variation.view(), {0, 2}), spread(x.view(), {4, 0})},
                     {.weights = placed.rows_of(length),
                      .selection = {spread(where.view(), {1, 0}).retyped(DType::boolean)}});
      return histogram;
    };
    EXPECT_TRUE(filled_from(false) == filled_from(true)) << length;
  }
}

/// Underflow 1, bins 2 to 5, overflow 6 and NaN 7 for "a", and ten times those for "b".
Histogram two_rows(const Queue& queue) {
  Integers cells(35);
  for (int i = 0; i < 7; ++i) {
    cells[7 + i] = i + 1;
    cells[14 + i] = std::int64_t{10} * (i + 1);
  }
  return Histogram::from_cells({Axis::category(Strings{"a", "b"}).named("sample"), Axis::integer(0, 4)},
                               ArrayView(cells.data(), {5, 7}), {}, queue);
}

TEST_P(AxisKinds, CutsKeepSumAndPickBins) {
  const Histogram histogram = two_rows(queue());
  const Histogram merged = histogram.select({BinSum::only(1), BinSlice{.start = 1, .rebin = 2}});
  EXPECT_EQ(merged.values(Flow::all), (Doubles{30, 70, 110, 70}));
  EXPECT_EQ(merged.axes()[0].kind(), AxisKind::integer);
  EXPECT_EQ(histogram.select({BinList{{1, 0}}, BinSum{2}}).values(), (Doubles{150, 15}));
  EXPECT_EQ(histogram.select({BinSlice{1}, BinSum{}}).values(Flow::all), (Doubles{0, 280, 28, 0}));
  EXPECT_EQ(histogram.total({BinSum{}, BinSum{.stop = 1}}), Number(std::int64_t{33}));
  EXPECT_TRUE(refuses("cuts: expected at least one axis", [&] { histogram.select({BinSum{}, BinSum{}}); }));
  EXPECT_TRUE(refuses("factor: expected 1 for a category", [&] { histogram.rebin(0, 2); }));
}

TEST_P(AxisKinds, AssigningOverwritesOneBlockAndKeepsTheRestUnrounded) {
  Histogram histogram({Axis::integer(0, 3)}, queue());
  histogram.fill(Integers{0, 0, 1, 2}, {.weights = Doubles{1e100, 1, inf, 5}}).wait();
  histogram.assign({1}, Doubles{-2}, Doubles{7});
  histogram.fill(Integers{0}, {.weights = Doubles{-1e100}}).wait();
  EXPECT_EQ(histogram.values(), (Doubles{1, -2, 5}));
  EXPECT_EQ(histogram.variances()[1], 7);
  EXPECT_TRUE(
      refuses("values: expected cells within axis 0", [&] { histogram.assign({4}, Integers{1, 1}); }));
  histogram.reset();
  EXPECT_TRUE(histogram == Histogram(histogram.axes()));
}

TEST_P(AxisKinds, DifferencesAreExactAndVariancesAreCarriedThrough) {
  const auto of = [&](const Integers& bins, const Doubles& weights) {
    Histogram histogram({Axis::integer(0, 3)}, queue());
    histogram.fill(bins, {.weights = weights}).wait();
    return histogram;
  };
  EXPECT_EQ((of({0, 0, 1}, {1e100, 1, 2}) - of({0, 1, 2}, {1e100, 3, inf})).values(), (Doubles{1, -1, -inf}));
  const Histogram a = of({0, 0, 1, 2}, {2, 4, 1, 1});
  const Histogram b = of({0, 1, 1, 2}, {2, 2, 2, 1});
  EXPECT_EQ((a - b).variances(), (Doubles{24, 9, 2}));
  EXPECT_EQ((a * 3).variances(), (Doubles{180, 9, 9}));
  EXPECT_EQ((a * b).variances(), (Doubles{4 * 20 + 36 * 4, 16 + 8, 2}));
  EXPECT_EQ((a / b).values(Flow::all), (Doubles{0, 3, 0.25, 1, 0, 0}));
  EXPECT_EQ((a / b).variances(), (Doubles{20 / 4.0 + 36 * 4 / 16.0, 1 / 16.0 + 8 / 256.0, 2}));
  EXPECT_TRUE(refuses("divisor: expected a finite number other than 0", [&] { a / 0; }));
}

}  // namespace
}  // namespace ogive::test
