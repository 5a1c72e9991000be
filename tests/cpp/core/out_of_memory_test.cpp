// Runs out of memory at each allocation of each operation in turn. The right result is that of a call with
// enough, which the conformance suite holds to its oracles.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <random>

#include "core/backend.hpp"
#include "ogive/ogive.hpp"
#include "support/allocation_limit.hpp"

namespace ogive::test {
namespace {

using Counts = std::vector<std::int64_t>;
using Doubles = std::vector<double>;

template <class Call>
bool succeeds(Call call) {
  try {
    call();
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

/// Wherever `change(state)` runs out, it throws with the state as it was, or else carries on to the end.
template <class State, class Change>
void expect_all_or_nothing(const State& before, Change change) {
  State after = before;
  change(after);
  ASSERT_FALSE(after == before);
  const std::int64_t level = live_allocations();
  std::int64_t failures = 0;
  bool ran_out = true;
  for (std::int64_t allowed = 0; ran_out; ++allowed) {
    {
      State state = before;
      bool done = false;
      {
        const AllocationLimit limit(allowed);
        done = succeeds([&] { change(state); });
        ran_out = AllocationLimit::ran_out();
      }
      if (!done) {
        ++failures;
        ASSERT_TRUE(state == before) << "changed by a failure after " << allowed << " allocations";
        change(state);
      }
      ASSERT_TRUE(state == after) << "wrong after " << allowed << " allocations";
    }
    ASSERT_EQ(live_allocations(), level) << "leaked after " << allowed << " allocations";
  }
  EXPECT_GT(failures, 0);
}

Doubles uniform(std::size_t count, unsigned seed) {
  std::mt19937 random(seed);
  Doubles values(count);
  for (double& value : values) value = std::uniform_real_distribution()(random);
  return values;
}

/// Axes are made inside each call, so that planning runs out too.
Axis axis(std::int64_t bins = 10) {
  return Axis::even(bins, 0, 1);
}

/// The parameter is the number of threads.
class OutOfMemory : public testing::TestWithParam<int> {
 protected:
  static constexpr std::int64_t n = 3000;

  OutOfMemory() { tuning().thread_grain = 512; }

  detail::Tuning& tuning() const { return detail::backend_of(queue).tuning; }

  const Queue queue = cpu_queue(GetParam());
  const Doubles x = uniform(n, 1);
  const Doubles y = uniform(n, 2);
  const ArrayView rows{x.data(), DType::float64, {30, n / 30}};
  const Counts threes = Counts(n, 3);
};

INSTANTIATE_TEST_SUITE_P(Threads, OutOfMemory, testing::Values(1, 3));

TEST_P(OutOfMemory, CountsAreAllOrNothing) {
  tuning().samples_per_flush = 1000;
  for (const auto counters : {detail::Counters::privatised, detail::Counters::global}) {
    tuning().counters = counters;
    for (const bool adds : {false, true}) {
      const auto plain = [&](auto& out) { histogram(queue, x, axis(), out, {.accumulate = adds}); };
      expect_all_or_nothing(Counts(10, 7), plain);
      expect_all_or_nothing(Doubles(10, 7), plain);
      expect_all_or_nothing(Counts(300, 7), [&](Counts& out) {
        histogram(queue, rows, axis(), out, {.batch_dimensions = 1, .accumulate = adds});
      });
      expect_all_or_nothing(Counts(100, 7), [&](Counts& out) {
        histogramdd(queue, {{x, axis()}, {y, axis()}}, out, {.accumulate = adds});
      });
      expect_all_or_nothing(Counts(5, 7),
                            [&](Counts& out) { bincount(queue, threes, 5, out, {.accumulate = adds}); });
    }
  }
}

TEST_P(OutOfMemory, APreparedRunAllocatesNothing) {
  for (const HistogramOptions& options :
       {HistogramOptions{}, {.weights = y}, {.weights = threes, .accumulate = true}}) {
    Doubles expected(100, 7);
    Doubles totals = expected;
    const std::vector<Coordinate> coordinates{{x, axis()}, {y, axis()}};
    histogramdd(queue, coordinates, expected, options);
    const PreparedHistogram prepared(queue, coordinates, totals, options);
    const ArrayView scratch =
        queue.allocate(DType::uint8, {static_cast<std::int64_t>(prepared.scratch_bytes())});
    std::vector<const void*> inputs{x.data(), y.data()};
    if (options.weights) inputs.push_back(options.weights->data());
    {
      const AllocationLimit none(0);
      prepared.run(queue, inputs, totals.data(), {scratch.data(), prepared.scratch_bytes()});
    }
    EXPECT_EQ(totals, expected);
  }
}

TEST_P(OutOfMemory, SumsAreAllOrNothingAlsoInSlabs) {
  Doubles wide = y;  // with a few weights far from the rest, and one that is not finite
  for (int i = 0; i < 20; ++i) wide[i * 97] = std::ldexp(1.0, 100 * i - 1000);
  wide.back() = INFINITY;
  const std::vector<std::complex<double>> complex(n, {1, 2});
  for (const std::size_t bytes : {tuning().counter_bytes, std::size_t{4096}}) {
    tuning().counter_bytes = bytes;
    for (const bool adds : {false, true}) {
      const auto sum = [&](const ArrayView& weights) {
        return [&, weights](auto& out) {
          histogram(queue, x, axis(200), out, {.weights = weights, .accumulate = adds});
        };
      };
      expect_all_or_nothing(Doubles(200, 7), sum(y));
      expect_all_or_nothing(Doubles(200, 7), sum(wide));
      expect_all_or_nothing(Counts(200, 7), sum(threes));
      expect_all_or_nothing(std::vector<std::complex<double>>(200, 7), sum(complex));
      expect_all_or_nothing(Doubles(300, 7), [&](Doubles& out) {
        histogram(queue, rows, axis(), out, {.weights = rows, .batch_dimensions = 1, .accumulate = adds});
      });
    }
  }
}

TEST_P(OutOfMemory, AHistogramTakesAllOfAFillOrASumOrNone) {
  std::vector<Histogram> kinds(4, Histogram({axis()}, queue));
  kinds[1].fill(x);
  kinds[2].fill(x, {.weights = threes});
  kinds[3].fill(x, {.weights = y});
  for (const Histogram& before : kinds) {
    expect_all_or_nothing(before, [&](Histogram& h) { h.fill(y); });
    expect_all_or_nothing(before, [&](Histogram& h) { h.fill(y, {.weights = threes}); });
    expect_all_or_nothing(before, [&](Histogram& h) { h.fill(y, {.weights = x}); });
    for (const Histogram& other : std::span(kinds).subspan(1))
      expect_all_or_nothing(before, [&](Histogram& h) { h += other; });
  }
  expect_all_or_nothing(kinds[3], [](Histogram& h) { h = h.rebin(0, 2); });
}

TEST_P(OutOfMemory, AProfileTakesAllOfAFillOrASumOrNone) {
  struct Compared {
    Profile profile;
    bool operator==(const Compared& other) const {
      return std::ranges::all_of(std::array{Statistic::count, Statistic::sum, Statistic::variance},
                                 [&](auto s) { return profile.statistic(s) == other.profile.statistic(s); });
    }
  };
  Compared before{Profile({axis()}, queue)};
  before.profile.fill({x}, y);
  expect_all_or_nothing(before, [&](Compared& p) { p.profile.fill({y}, x); });
  expect_all_or_nothing(before, [&](Compared& p) { p.profile.fill({y}, threes, {.weights = x}); });
  expect_all_or_nothing(before, [&](Compared& p) { p.profile += before.profile; });
}

TEST_P(OutOfMemory, QuantilesAreAllOrNothing) {
  tuning().segment_keys = 50;
  expect_all_or_nothing(Doubles(2, 7), [&](Doubles& out) { quantile(queue, x, {0.1, 0.5}, out); });
}

TEST_P(OutOfMemory, DensitiesAreAllOrNothingByEveryMethod) {
  const Doubles samples = uniform(300, 3);
  const Doubles weights = uniform(300, 4);
  const Doubles queries = uniform(20, 5);
  const auto expect = [&](const KdeOptions& options) {
    expect_all_or_nothing(Doubles(20, 7), [&](Doubles& out) { kde(queue, samples, queries, out, options); });
  };
  expect({.bandwidth = 0.1, .weights = weights});
  expect({.bounds = {{0, 1}}});
  for (const auto method : {detail::KdeMethod::tree, detail::KdeMethod::grids}) {
    tuning().kde_method = method;
    expect({.bandwidth = 0.1, .weights = weights, .tolerance = 1e-2});
  }
  expect_all_or_nothing(Doubles(20, 7), [&](Doubles& out) {
    kde_grid(queue, samples, {{20, 0, 1}}, out, {.bandwidth = 0.1, .tolerance = 1e-2});
  });
}

TEST_P(OutOfMemory, DifferencesAndIndicesAreAllOrNothing) {
  expect_all_or_nothing(x, [&](Doubles& out) { adjacent_difference(queue, out, out); });
  expect_all_or_nothing(x, [&](Doubles& out) { adjacent_difference(queue, y, out); });
  for (const int order : {1, 3}) {
    expect_all_or_nothing(Doubles(3 * n - order, 7), [&](Doubles& out) {
      diff(queue, x, out, {.n = order, .prepend = y, .append = y});
    });
  }
  const Doubles edges{0.1, 0.2, 0.7};
  expect_all_or_nothing(Counts(n, 7), [&](Counts& out) { digitize(queue, x, edges, out); });
}

}  // namespace
}  // namespace ogive::test
