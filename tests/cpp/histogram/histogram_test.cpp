#include <algorithm>
#include <cmath>
#include <numeric>

#include "axis/bin_plan.hpp"
#include "support/arrays.hpp"
#include "support/backends.hpp"
#include "support/denormals.hpp"

namespace ogive::test {
namespace {

using detail::Counters;
constexpr double inf = INFINITY;

OGIVE_CONFORMANCE_SUITE(Counting);

testing::AssertionResult counts_match(const Queue& queue, const Column& samples, const Axis& axis,
                                      Placement input = {}, Placement output = {}) {
  const Placed counts(queue, poison(DType::int64, axis.bins()), output);
  histogram(queue, Placed(queue, samples, input).view(), axis, counts.view()).wait();
  return same(counts.read(), {DType::int64, count_by_search(samples, axis)})
         << " (" << samples.size() << " of " << name(samples.dtype) << ", " << describe(input) << ")";
}

Axis edges(const std::vector<double>& values, LastEdge last = LastEdge::closed) {
  return Axis::from_edges(values, last);
}

Axis log_axis(int bins, double lo, double hi) {
  std::vector<double> values;
  for (int i = 0; i <= bins; ++i) values.push_back(lo * std::pow(hi / lo, 1.0 * i / bins));
  return edges(values);
}

Axis random_axis(int bins, double lo, double hi, Random& random) {
  std::vector<double> values(bins + 1);
  std::ranges::generate(values, [&] { return std::uniform_real_distribution(lo, hi)(random); });
  std::ranges::sort(values);
  return edges(values);
}

/// Axes that between them need every method of locating, and every special case of a threshold.
std::vector<Axis> awkward_axes() {
  Random random(1);
  constexpr std::int64_t big = std::int64_t{1} << 60;
  return {Axis::even(1, 0, 1),
          Axis::even(14, 0.3, 1.7),
          Axis::even(23, -2.1, 4.8, LastEdge::open),
          Axis::even(256, 0, 256),
          Axis::even(1000, -7, 200),
          Axis::even(64, 1e6, 1e6 + 1),
          Axis::even(9, -1.5e308, 1.7e308),
          Axis::even(10, -1e-44, 1e-44),
          Axis::even(10, 0, 1e-320),
          Axis::even(7, -0x1p63, 0x1p64),
          Axis::even(3, 1e30, 1e300),
          log_axis(200, 1e-6, 1e12),
          random_axis(300, -100, 100, random),
          edges({-inf, inf}),
          edges({-inf, -inf, -1, -0.0, 0, 0, 1, inf, inf}, LastEdge::open),
          edges({-inf, -3, 0, 1e-3, 1e-2, 1e-1, 1, 10, inf}),
          edges({5, 5}),
          edges({-4, 0}),
          edges({-1e300, -1e299}),
          Axis::from_edges(std::vector<std::int64_t>{INT64_MIN, -big - 1, big, big + 1, big + 3, INT64_MAX}),
          Axis::from_edges(std::vector<std::uint64_t>{0, UINT64_MAX - 2, UINT64_MAX}, LastEdge::open)};
}

Column on_and_beside(const Axis& axis, DType dtype) {
  Column samples{dtype};
  for (const long double edge : edges_of(axis)) samples.add_with_neighbours(edge);
  for (const long double special : {0.0, -0.0, inf, -inf}) samples.add_with_neighbours(special);
  return samples;
}

Column joined(Column a, const Column& b) {
  a.bits.insert(a.bits.end(), b.bits.begin(), b.bits.end());
  return a;
}

TEST_P(Counting, ValuesOnAndOneStepFromEachEdgeFallOnTheRightSide) {
  Random random(2);
  int index = 0;
  for (const Axis& axis : awkward_axes()) {
    for (const DType dtype : histogram_dtypes()) {
      const Column samples = joined(on_and_beside(axis, dtype), random_bits(dtype, 1100, random));
      ASSERT_TRUE(counts_match(queue(), samples, axis)) << " axis " << index;
    }
    ++index;
  }
}

TEST_P(Counting, EdgesOnTheDeviceAreSearchedThereWithTheSameResult) {
  Random random(10);
  const std::vector<DType> dtypes = histogram_dtypes();
  for (const Axis& given : awkward_axes()) {
    for (const DType dtype : dtypes) {
      // Half the time in a type of their own, but never with NaT.
      const DType drawn = dtypes[random() % dtypes.size()];
      const DType edge_type = random() % 2 == 0 || drawn == DType::time64 ? DType::float64 : drawn;
      const Column edge_values = column_of(edge_type, edges_of(given));
      const Axis axis = Axis::from_edges(Placed(cpu_queue(), edge_values).view(), given.last_edge());
      const Column samples = joined(on_and_beside(axis, dtype), random_bits(dtype, 1100, random));
      const Placed edge_array(queue(), edge_values, odd_placements()[random() % odd_placements().size()]);
      const Placed counts(queue(), poison(DType::int64, axis.bins()));
      histogram(queue(), Placed(queue(), samples).view(), edge_array.view(), axis.last_edge(), counts.view())
          .wait();
      ASSERT_TRUE(same(counts.read(), {DType::int64, count_by_search(samples, axis)}))
          << name(dtype) << " between " << axis.bins() + 1 << " edges of " << name(edge_type);
    }
  }
}

TEST_P(Counting, BadEdgesOnTheDeviceLeaveTheCountsUnchanged) {
  const Placed samples(queue(), column_of(DType::float32, {0, 1, 2, 3}));
  for (const Column& bad :
       {column_of(DType::float32, {0, NAN, 3}), column_of(DType::uint64, {0, 0x1p63L + 1, 0x1p63L})}) {
    for (const bool on_host : {false, true}) {
      const Placed counts(queue(), poison(DType::int64, 2), {.on_host = on_host});
      EXPECT_TRUE(refuses("edges: expected", [&] {
        histogram(queue(), samples.view(), Placed(queue(), bad).view(), LastEdge::open, counts.view()).wait();
      }));
      EXPECT_TRUE(same(counts.read(), poison(DType::int64, 2)));
    }
  }
}

TEST_P(Counting, EveryValueOfTheNarrowTypesIsCountedByEveryStrategy) {
  for (const DType dtype : histogram_dtypes()) {
    if (size_of(dtype) > 2) continue;
    Column samples{dtype,
                   std::vector<std::uint64_t>(dtype == DType::boolean ? 2 : 1U << (8 * size_of(dtype)))};
    std::iota(samples.bits.begin(), samples.bits.end(), 0);
    for (const Axis& axis : {Axis::even(777, -30000.5, 50000), log_axis(100, 1e-7, 6e4)}) {
      for (const Counters counters : {Counters::privatised, Counters::packed, Counters::global}) {
        tuning().counters = counters;
        ASSERT_TRUE(counts_match(queue(), samples, axis)) << " strategy " << static_cast<int>(counters);
      }
    }
  }
}

TEST_P(Counting, BinsBeyondSharedMemoryAreCountedInBuckets) {
  tuning().counters = Counters::partitioned;
  tuning().limits.shared_bytes = 1024;
  tuning().partition_bytes = 3000;
  Random random(10);
  std::vector<Axis> axes = awkward_axes();
  axes.push_back(Axis::even(900, -400, 500, LastEdge::open));
  for (const Axis& axis : axes) {
    for (const DType dtype : {DType::int32, DType::uint64, DType::float32, DType::float64})
      ASSERT_TRUE(
          counts_match(queue(), joined(on_and_beside(axis, dtype), random_bits(dtype, 500, random)), axis));
  }
}

TEST_P(Counting, EveryStrategyCountsEveryWideType) {
  Random random(3);
  for (const Axis& axis : {Axis::even(5, 0, 9e4), Axis::even(3000, 10, 9e4), log_axis(2000, 1, 9e4),
                           random_axis(900, 0, 9e4, random)}) {
    for (const DType dtype : {DType::int32, DType::uint64, DType::float32, DType::float64}) {
      const Column samples =
          joined(on_and_beside(axis, dtype), random_uniform(dtype, 40000, -1e3, 1e5, random));
      for (const Counters counters : {Counters::privatised, Counters::packed, Counters::global}) {
        tuning().counters = counters;
        ASSERT_TRUE(counts_match(queue(), samples, axis)) << " strategy " << static_cast<int>(counters);
      }
    }
  }
}

TEST_P(Counting, SizesRoundEveryVectorAndTileAreCountedFromUnalignedStarts) {
  Random random(4);
  const Axis axis = Axis::even(37, 3, 120);
  for (const DType dtype : {DType::uint8, DType::int16, DType::float32, DType::float64}) {
    for (const int boundary : {1, 4, 8, 16, 32, 64, 512, 1024, 4096, 16384, 65536}) {
      for (const int size : {boundary - 1, boundary, boundary + 1}) {
        const Placement start{.offset = static_cast<int>(random() % 16)};
        ASSERT_TRUE(counts_match(queue(), random_uniform(dtype, size, 0, 127, random), axis, start));
      }
    }
  }
}

TEST_P(Counting, AnyLayoutOfInputAndOutputWorks) {
  Random random(5);
  const Axis axis = Axis::even(50, 0, 100);
  for (const DType dtype : {DType::int8, DType::uint16, DType::float32, DType::int64}) {
    const Column samples = random_uniform(dtype, 23456, -5, 110, random);
    for (const Placement& placement : odd_placements()) {
      ASSERT_TRUE(counts_match(queue(), samples, axis, placement, placement));
    }
  }
}

TEST_P(Counting, ACroppedTransposedAndBroadcastViewIsReadWhereItLies) {
  Random random(6);
  const Column image = random_uniform(DType::float32, std::int64_t{90} * 70, 0, 1, random);
  const Placed placed(queue(), image);
  Column expected{DType::float32};
  for (int i = 0; i < 3 * 80 * 33; ++i)
    expected.bits.push_back(image.bits[(2 + i / 33 % 80) * 70 + 5 + i % 33]);
  const ArrayView view(placed.view().rows(2 * 70 + 5, 1).data(), DType::float32, {33, 3, 80},
                       {.strides = {4, 0, 280}, .device = queue().device()});
  const Axis axis = Axis::even(11, 0, 1);
  std::vector<std::uint64_t> counts(11);
  histogram(queue(), view, axis, ArrayView(counts.data(), DType::int64, {11}, {.writable = true})).wait();
  EXPECT_EQ(counts, count_by_search(expected, axis));
}

TEST_P(Counting, ManyBinsAreCountedExactly) {
  Random random(7);
  for (const Axis& axis : {Axis::even(20000, 1, 2), log_axis(70000, 1, 2), Axis::even(3'000'000, 1, 2)}) {
    Column samples = random_uniform(DType::float32, 60000, 0.99, 2.01, random);
    samples.bits.insert(samples.bits.end(), 9000, samples.bits[0]);
    ASSERT_TRUE(counts_match(queue(), samples, axis)) << " with " << axis.bins() << " bins";
    tuning().counters = Counters::partitioned;
    ASSERT_TRUE(counts_match(queue(), samples, axis)) << " with " << axis.bins() << " bins in buckets";
    tuning().counters = axis.bins() < 100000 ? Counters::packed : Counters::privatised;
    ASSERT_TRUE(counts_match(queue(), samples, axis)) << " with " << axis.bins() << " bins";
    tuning().counters.reset();
  }
}

TEST_P(Counting, OutliersOfMillionsOfEvenBinsAreLeftOut) {
  Random random(14);
  const Column ends = on_and_beside(Axis::even(8, -3, 4), DType::float32);
  const Column samples = joined(joined(ends, random_bits(DType::float32, 2000, random)),
                                random_uniform(DType::float32, 9000, -3, 4, random));
  ASSERT_TRUE(counts_match(queue(), samples, Axis::even(1 << 22, -3, 4)));
}

TEST_P(Counting, EvenBinsThatAreOneOrTwoFloatsWideAreFoundByAShortSearch) {
  Random random(15);
  const Axis axis = Axis::even(1'200'000, 15, 17);
  ASSERT_EQ(detail::BinPlan(axis, DType::float32).tables<float>().guide.size(), 1);
  const Column ends = on_and_beside(Axis::even(8, 15, 17), DType::float32);
  const Column samples = joined(joined(ends, random_bits(DType::float32, 2000, random)),
                                random_uniform(DType::float32, 20000, 14.99, 17.01, random));
  ASSERT_TRUE(counts_match(queue(), samples, axis));
  ASSERT_TRUE(counts_match(queue(), samples, axis, {.step = 2}));
}

TEST_P(Counting, BucketsTakeSortedAndConstantSamplesOfAnyLength) {
  tuning().counters = Counters::partitioned;
  tuning().partition_bytes = 50000;
  Random random(13);
  const Axis axis = Axis::even(100000, 1, 2);
  Column samples = random_uniform(DType::float32, 70003, 0.99, 2.01, random);
  std::ranges::sort(samples.bits);
  ASSERT_TRUE(counts_match(queue(), samples, axis));
  ASSERT_TRUE(counts_match(queue(), samples, axis, {.step = 3}));
  for (const std::size_t size : {1, 3, 4, 8193, 60000})
    ASSERT_TRUE(counts_match(queue(), {DType::float32, std::vector(size, samples.bits[30000])}, axis));
}

TEST_P(Counting, StretchesWithAndWithoutTiesAddUp) {
  Random random(12);
  Column samples = random_uniform(DType::float32, 50000, 0, 1, random);
  for (std::size_t first = 700; first < 49000; first += 2100)
    std::fill_n(&samples.bits[first], 900, samples.bits[first]);
  ASSERT_TRUE(counts_match(queue(), samples, Axis::even(3000, 0, 1)));
}

TEST_P(Counting, NeighbouringHotBinsOverflowNoCounter) {
  tuning().counters = Counters::packed;
  tuning().limits.compute_units = 1;
  tuning().samples_per_flush = 400000;
  Random random(8);
  Column samples = random_uniform(DType::int32, 300000, 0.6, 2.4, random);
  samples.bits.insert(samples.bits.end(), 200000, 1);
  for (const double lo : {0.0, 1.0}) ASSERT_TRUE(counts_match(queue(), samples, Axis::even(4, lo, lo + 4)));
}

TEST_P(Counting, AccumulatingAddsToCountsPast32Bits) {
  const Column start{DType::int64, {0xFFFFFFFEU, 0x500000000U}};
  for (const Placement& placement : {Placement{}, Placement{.step = 2}, Placement{.on_host = true}}) {
    const Placed counts(queue(), start, placement);
    const Placed samples(queue(), column_of(DType::float32, {0, 0.5, 0.75, 2, 3}));
    histogram(queue(), samples.view(), Axis::even(2, 0, 2), counts.view(), {.accumulate = true}).wait();
    EXPECT_TRUE(same(counts.read(), {DType::int64, {0x100000001U, 0x500000001U}}));
  }
}

TEST_P(Counting, TheCallersDenormalModeChangesNothing) {
  for (const auto& [dtype, limit] : {std::pair{DType::float32, 1e-44}, std::pair{DType::float64, 1e-322}}) {
    const Axis axis = Axis::even(6, -limit, limit);
    const Column samples = on_and_beside(axis, dtype);
    const Placed counts(queue(), poison(DType::int64, 6));
    const Placed input(queue(), samples);
    with_denormals_flushed([&] { histogram(queue(), input.view(), axis, counts.view()).wait(); });
    EXPECT_TRUE(same(counts.read(), {DType::int64, count_by_search(samples, axis)}));
  }
}

TEST_P(Counting, RandomAxesOfEveryShapeAgreeWithASearch) {
  Random random(9);
  const std::vector<DType> dtypes = histogram_dtypes();
  for (int round = 0; round < 150; ++round) {
    const double size = std::ldexp(1.0, static_cast<int>(random() % 70) - 8);
    const double lo = size * std::uniform_real_distribution(-2.0, 2.0)(random);
    const double hi = lo + std::ldexp(size, -static_cast<int>(random() % 24));
    const int bins = 1 + static_cast<int>(random() % (1U << (random() % 11)));
    const Axis axis = round % 3 == 0   ? Axis::even(bins, lo, hi)
                      : round % 3 == 1 ? random_axis(bins, lo, hi, random)
                                       : log_axis(bins, size / 1000, size);
    const DType dtype = dtypes[random() % dtypes.size()];
    const Column samples = joined(on_and_beside(axis, dtype), random_uniform(dtype, 1000, lo, hi, random));
    ASSERT_TRUE(counts_match(queue(), samples, axis)) << " round " << round;
  }
}

TEST_P(Counting, BadArgumentsAreNamedAndLeaveTheCountsUnchanged) {
  const Axis axis = Axis::even(4, 0, 1);
  const Placed counts(queue(), poison(DType::int64, 4));
  const ArrayView samples = queue().allocate(DType::float32, {8});
  const auto count = [&](const ArrayView& from, const ArrayView& to) {
    return [=, this] { histogram(queue(), from, axis, to); };
  };
  EXPECT_TRUE(refuses<UnsupportedType>("samples: expected one of the dtypes bool, int8",
                                       count(queue().allocate(DType::complex64, {2}), counts.view())));
  EXPECT_TRUE(refuses<UnsupportedType>("totals: expected dtype int64 or float64, found float32",
                                       count(counts.view(), samples)));
  EXPECT_TRUE(refuses("totals: expected a size of 4, found 3", count(samples, counts.view().rows(0, 3))));
  EXPECT_TRUE(
      refuses("totals: expected memory apart from samples", count(counts.view().rows(3, 1), counts.view())));
  const ArrayView elsewhere(samples.data(), DType::float32, {8}, {.device = {DeviceKind::cuda, 99}});
  EXPECT_TRUE(refuses("samples: expected an array on " + to_string(queue().device()),
                      count(elsewhere, counts.view())));
  EXPECT_TRUE(same(counts.read(), poison(DType::int64, 4)));
}

}  // namespace
}  // namespace ogive::test
