#include <array>
#include <complex>
#include <thread>

#include "support/arrays.hpp"
#include "support/backends.hpp"

namespace ogive::test {
namespace {

OGIVE_CONFORMANCE_SUITE(Queues);

TEST_P(Queues, CopyMovesElementsBetweenAnyLayouts) {
  Random random(1);
  const Column column = random_bits(DType::uint32, 25000, random);
  for (const Placement& from : odd_placements()) {
    for (const Placement& to :
         {Placement{}, Placement{.step = 2}, Placement{.swapped = true, .on_host = true}}) {
      const Placed target(queue(), poison(column.dtype, column.size()), to);
      queue().copy(Placed(queue(), column, from).view(), target.view()).wait();
      ASSERT_TRUE(same(target.read(), column)) << describe(from) << " to " << describe(to);
    }
  }
  const std::vector<std::complex<double>> numbers{{1, 2}, {3, 4}};
  std::vector<std::complex<double>> back(2);
  const ArrayView there = queue().allocate(DType::complex128, {2});
  queue().copy(there, back, {queue().copy(numbers, there)}).wait();
  EXPECT_EQ(back, numbers);
}

TEST_P(Queues, EventsChainOperationsAndOwnersLastUntilTheEnd) {
  std::vector<std::int32_t> squares(10000);
  for (int i = 0; i < 10000; ++i) squares[i] = i * i;
  std::vector<std::int64_t> counts(2);
  std::weak_ptr<const void> memory;
  Event counted;
  {
    const ArrayView x = queue().allocate(DType::int32, {10000});
    memory = x.owner();
    const Event differenced = adjacent_difference(queue(), x, x, {.after = {queue().copy(squares, x)}});
    counted = histogram(queue(), x, Axis::even(2, 0, 20000), counts, {.after = {differenced}});
  }
  counted.wait();
  EXPECT_TRUE(counted.ready());
  EXPECT_EQ(counts, (std::vector<std::int64_t>{5001, 4999}));
  queue().copy(squares, queue().allocate(DType::int32, {10000})).wait();
  EXPECT_TRUE(memory.expired());
}

TEST_P(Queues, ManyThreadsShareAQueueAndAnAxis) {
  Random random(2);
  const Column samples = random_uniform(DType::float32, 20000, 0, 1, random);
  const Placed placed(queue(), samples);
  const Axis axis = Axis::even(100, 0, 1);
  std::vector<std::vector<std::int64_t>> counts(4, std::vector<std::int64_t>(100));
  {
    std::vector<std::jthread> threads;
    threads.reserve(counts.size());
    for (auto& mine : counts)
      threads.emplace_back([&] { histogram(queue(), placed.view(), axis, mine).wait(); });
  }
  for (const auto& mine : counts)
    EXPECT_TRUE(std::ranges::equal(mine, count_by_search(samples, axis),
                                   std::cmp_equal<std::int64_t, std::uint64_t>));
}

TEST_P(Queues, ThreadsWithQueuesOfTheirOwnShareAnAxisAndAHistogram) {
  const Placed placed(queue(), column_of(DType::float32, {0.5, 0.5, 99999.5}));
  const Axis axis = Axis::even(100000, 0, 100000);  // long enough that they plan it at once
  Histogram total({axis}, queue());
  {
    std::array<std::jthread, 8> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        Histogram mine({axis}, open_queue(queue().device()));
        mine.fill(placed.view());
        total += mine;
      });
    }
  }
  std::vector<double> expected(100000);
  expected.front() = 16;
  expected.back() = 8;
  EXPECT_EQ(total.values(), expected);
}

TEST_P(Queues, ADeviceWithoutFloat64RefusesOnlyThat) {
  if (on_cpu()) GTEST_SKIP() << "every CPU has float64";
  tuning().limits.float64 = false;
  const Placed doubles(queue(), column_of(DType::float64, {1, 2}));
  const Placed floats(queue(), column_of(DType::float32, {1, 2}));
  const Axis axis = Axis::even(1, 0, 3);
  std::vector<std::int64_t> counts(1);
  std::vector<float> density(2);
  EXPECT_TRUE(refuses<UnsupportedType>("samples: expected float32",
                                       [&] { histogram(queue(), doubles.view(), axis, counts); }));
  EXPECT_TRUE(refuses<UnsupportedType>(
      "x: expected float32", [&] { adjacent_difference(queue(), doubles.view(), doubles.view()); }));
  EXPECT_TRUE(refuses<UnsupportedType>("weights: expected float32", [&] {
    kde(queue(), floats.view(), floats.view(), density, {.bandwidth = 1, .weights = doubles.view()});
  }));
  histogram(queue(), Placed(queue(), column_of(DType::int64, {1, 2})).view(), axis, counts).wait();
  EXPECT_EQ(counts[0], 2);
}

}  // namespace
}  // namespace ogive::test
