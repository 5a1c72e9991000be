#include <algorithm>
#include <cmath>

#include "support/arrays.hpp"
#include "support/backends.hpp"

namespace ogive::test {
namespace {

using enum DType;
using enum Statistic;
using Values = std::vector<long double>;

OGIVE_CONFORMANCE_SUITE(Summarizing);

/// Samples in bins of width 1 from 0. Each value is `offset` plus a few bits, so that sums in long double of
/// the differences from it are exact.
struct Samples {
  std::int64_t bins;
  long double offset;
  Column x{float32};
  Column values;
  std::optional<Column> weights{};

  Samples(std::int64_t bin_count, std::int64_t size, DType dtype, long double centre, bool weighted)
      : bins(bin_count), offset(centre), values{dtype} {
    Random random(size);
    Column drawn{float32};
    for (std::int64_t i = 0; i < size; ++i) {
      x.add(random() % (bins + 2) - 0.5L);
      values.add(offset + std::ldexp(random() % 100, is_floating(dtype) ? -4 : 0));
      drawn.add(std::ldexp(1 + random() % 15, -3));
    }
    if (weighted) weights = drawn;
  }

  Column summary(const Queue& queue, std::variant<Statistic, double> statistic, double ddof = 0) const {
    SummaryOptions options{.ddof = ddof};
    if (weights) options.weights = Placed(queue, *weights).view();
    const Statistic kind = statistic.index() == 0 ? std::get<0>(statistic) : median;
    const Placed results(
        queue,
        poison(statistic_dtype(kind, values.dtype, weights ? std::optional(float32) : std::nullopt), bins));
    summarize(queue, {{Placed(queue, x).view(), Axis::even(bins, 0, bins)}}, Placed(queue, values).view(),
              {{statistic, results.view()}}, options)
        .wait();
    return results.read();
  }
};

/// The samples of one bin.
struct Bin {
  Values sorted;
  long double w = 0;
  long double ww = 0;
  long double wd = 0;  ///< d is a value's difference from the offset
  long double wdd = 0;
};

std::vector<Bin> bins_of(const Samples& samples) {
  std::vector<Bin> bins(samples.bins);
  for (std::int64_t i = 0; i < samples.x.size(); ++i) {
    if (samples.x.value(i) < 0 || samples.x.value(i) > samples.bins) continue;
    Bin& bin = bins[static_cast<std::size_t>(samples.x.value(i))];
    const long double w = samples.weights ? samples.weights->value(i) : 1;
    const long double d = samples.values.value(i) - samples.offset;
    bin.sorted.push_back(samples.values.value(i));
    bin.w += w;
    bin.ww += w * w;
    bin.wd += w * d;
    bin.wdd += w * d * d;
  }
  for (Bin& bin : bins) std::ranges::sort(bin.sorted);
  return bins;
}

testing::AssertionResult within_2_ulp(long double found, long double expected) {
  return testing::AssertionResult(std::abs(found - expected) <= std::abs(expected) * 0x1p-51L)
         << found << " is not " << expected;
}

void expect_right(const Queue& queue, const Samples& samples) {
  const auto of = [&](Statistic statistic) { return samples.summary(queue, statistic, 1); };
  const std::array found{of(count), of(sum), of(mean), of(variance), of(deviation), of(minimum), of(maximum)};
  const std::vector<Bin> bins = bins_of(samples);
  for (std::size_t i = 0; i < bins.size(); ++i) {
    const Bin& bin = bins[i];
    ASSERT_EQ(found[0].value(i), bin.sorted.size());
    ASSERT_EQ(found[1].value(i), column_of(found[1].dtype, {bin.wd + bin.w * samples.offset}).value(0));
    if (bin.sorted.size() < 2) {
      ASSERT_TRUE(std::isnan(found[3].value(i)));
      continue;
    }
    const long double spread = (bin.w * bin.wdd - bin.wd * bin.wd) / (bin.w * bin.w - bin.ww);
    ASSERT_TRUE(within_2_ulp(found[2].value(i), samples.offset + bin.wd / bin.w));
    ASSERT_TRUE(within_2_ulp(found[3].value(i), spread));
    ASSERT_TRUE(within_2_ulp(found[4].value(i), std::sqrt(spread)));
    ASSERT_EQ(found[5].value(i), bin.sorted.front());
    ASSERT_EQ(found[6].value(i), bin.sorted.back());
  }
}

TEST_P(Summarizing, ASmallSpreadAtALargeOffsetLosesNothing) {
  for (const auto& [dtype, offset] : {std::pair{float64, 0x1p40L},
                                      {float32, -70000.0L},
                                      {float16, -3.0L},
                                      {int64, 0x1p40L},
                                      {uint8, 0.0L}}) {
    for (const bool weighted : {false, true}) {
      SCOPED_TRACE(name(dtype));
      expect_right(queue(), Samples(5, 7001, dtype, offset, weighted));
    }
  }
}

TEST_P(Summarizing, ManyCellsAreAsRightAsFew) {
  for (const std::int64_t bins : {700, 20000})
    expect_right(queue(), Samples(bins, 50001, float64, 1e6, bins < 1000));
}

TEST_P(Summarizing, EveryDeviceGivesTheSameBits) {
  Random random(1);
  Samples samples(9, 4001, float64, 0, false);
  for (const DType dtype : {float32, float64}) {
    samples.values = Column{dtype};
    const Column shares = random_uniform(float64, 4001, -1, 1, random);
    for (int i = 0; i < 4001; ++i) samples.values.add(std::ldexp(shares.value(i), i % 90 - 45));
    for (const bool weighted : {false, true}) {
      samples.weights = weighted ? std::optional(random_uniform(float32, 4001, 0, 3, random)) : std::nullopt;
      for (const Statistic statistic : {sum, mean, deviation, median})
        ASSERT_TRUE(same(samples.summary(queue(), statistic), samples.summary(cpu_queue(1), statistic)));
    }
  }
}

TEST_P(Summarizing, MediansAreThoseOfSortingEachBin) {
  tuning().segment_keys = 100;
  tuning().narrowing_counters = 256;
  tuning().collected_keys = 16;
  for (const std::int64_t bins : {3, 150, 6000}) {
    const Samples samples(bins, 12001, float32, -2, false);
    Column expected{float64};
    for (const Bin& bin : bins_of(samples)) {
      const std::size_t n = bin.sorted.size();
      expected.add(n == 0 ? NAN : (bin.sorted[(n - 1) / 2] + bin.sorted[n / 2]) / 2);
    }
    ASSERT_TRUE(same(samples.summary(queue(), median), expected)) << bins;
    ASSERT_TRUE(same(samples.summary(queue(), 0.5), expected)) << bins;
  }
}

TEST_P(Summarizing, AProfileFilledInPartsGivesTheBitsOfOneCall) {
  const Samples samples(6, 3000, float64, 2460000, true);
  const Placed x(queue(), samples.x);
  const Placed values(queue(), samples.values);
  const Placed weights(queue(), samples.weights.value_or(samples.x));
  Profile parts({Axis::even(12, 0, 6)}, queue());
  Profile rest = parts;
  for (std::int64_t start = 0; start < 3000; start += 1000) {
    const auto part = [&](const Placed& all) { return all.view().rows(start, 1000); };
    (start == 0 ? rest : parts).fill({part(x)}, part(values), {.weights = part(weights)});
  }
  const Profile merged = (parts + rest).rebin(0, 2);
  for (const Statistic statistic : {sum, mean, variance}) {
    const std::vector<double> found = merged.statistic(statistic, 1);
    EXPECT_TRUE(
        same(column_of(float64, {found.begin(), found.end()}), samples.summary(queue(), statistic, 1)));
  }
}

}  // namespace
}  // namespace ogive::test
