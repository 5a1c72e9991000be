#pragma once

// The tests of ogive/generic/, the same for every compiler. The including file first defines the fixture
// `Generic`, with `native()` for the algorithms and `queue()` for memory on the same device.

#include <cmath>
#include <numeric>

#include "generic/fixtures.hpp"
#include "support/refusals.hpp"

namespace ogive::test {

template <class T, class Native, class Op>
void expect_all_four(const Native& native, const Queue& queue, Op op) {
  for (const int size : {0, 1, 2, 17, 1024, 1025, 8193, 40001}) {
    for (const int skip : {0, 1}) {
      const std::vector<T> all = numbered<T>(size + skip);
      const std::vector<T> x(all.begin() + skip, all.end());
      for (const bool left : {true, false}) {
        const OnDevice<T> in(queue, all);
        const OnDevice<T> out(queue, std::vector<T>(size, T(99)));
        const Event copied =
            left ? generic::subtract_left_copy(native, in.begin() + skip, in.end(), out.begin(), op)
                 : generic::subtract_right_copy(native, in.begin() + skip, in.end(), out.begin(), op);
        const Event in_place =
            left ? generic::subtract_left(native, in.begin() + skip, in.end(), op, {copied})
                 : generic::subtract_right(native, in.begin() + skip, in.end(), op, {copied});
        std::vector<T> expected = expected_differences(x, op, left);
        ASSERT_TRUE(out.read(copied) == expected) << size << " elements, left " << left;
        expected.insert(expected.begin(), all.begin(), all.begin() + skip);
        ASSERT_TRUE(in.read(in_place) == expected) << size << " elements in place, left " << left;
      }
    }
  }
}

TEST_F(Generic, AllFourDifferencesWorkOnNumbersAndStructs) {
  expect_all_four<std::uint8_t>(native(), queue(), Minus{});
  expect_all_four<float>(native(), queue(), Minus{});
  expect_all_four<Reading>(native(), queue(), Change{});
}

TEST_F(Generic, DifferencesTakeGeneratedInputAndAnotherOutputType) {
  const OnDevice out(queue(), std::vector<float>(3000));
  std::vector<float> expected{25};
  for (int i = 6; i < 3005; ++i) expected.push_back(static_cast<float>(2 * i - 1));
  EXPECT_EQ(out.read(generic::subtract_left_copy(native(), Generated<Square>{5}, Generated<Square>{3005},
                                                 out.begin())),
            expected);
}

TEST_F(Generic, TheFunctorIsCalledOnceForEachPair) {
  std::vector<int> indices(9001);
  std::iota(indices.begin(), indices.end(), 0);
  const OnDevice x(queue(), indices);
  const OnDevice calls(queue(), std::vector<int>(9001));
  std::vector<int> expected(9001, 1);
  expected[0] = 0;
  EXPECT_EQ(calls.read(generic::subtract_left(native(), x.begin(), x.end(), CountCalls{calls.begin()})),
            expected);
}

TEST_F(Generic, ContainersInPlainHostMemoryWork) {
  std::vector<float> x{1, 2, 4, 8};
  const std::vector<double> edges{0, 2, 4};
  std::vector<int> counts{7, 7};
  const Event subtracted = generic::subtract_left(native(), x.begin(), x.end());
  generic::histogram(native(), x.cbegin(), x.cend(), edges.begin(), edges.end(), counts.begin(), {subtracted})
      .wait();
  EXPECT_EQ(x, (std::vector<float>{1, 1, 2, 4}));
  EXPECT_EQ(counts, (std::vector{2, 1}));
}

TEST_F(Generic, EvenBinsOverwriteTheOutputAndLeaveTheLastEdgeOpen) {
  const OnDevice x(queue(), std::vector<float>{-1, 0, 0.5, 1, 2.99F, 3, NAN});
  const OnDevice counts(queue(), std::vector<int>(3, 77));
  EXPECT_EQ(counts.read(generic::histogram(native(), x.begin(), x.end(), 3, 0, 3.0F, counts.begin())),
            (std::vector{2, 1, 1}));
  EXPECT_EQ(counts.read(generic::histogram(native(), x.begin(), x.begin(), 3, 0, 3.0F, counts.begin())),
            (std::vector{0, 0, 0}));
}

TEST_F(Generic, IntegerLimitsAreExact) {
  constexpr std::int64_t big = (std::int64_t{1} << 62) + 1;
  const OnDevice x(queue(),
                   std::vector<std::int64_t>{big - 1, big, big + 3, big + 4, big + 6, big + 7, big + 10});
  const OnDevice counts(queue(), std::vector<int>(3));
  EXPECT_EQ(counts.read(generic::histogram(native(), x.begin(), x.end(), 3, big, big + 10, counts.begin())),
            (std::vector{2, 2, 1}));
}

TEST_F(Generic, ANarrowCounterWrapsOverManyBlocksOfGeneratedSamples) {
  const OnDevice narrow(queue(), std::vector<std::uint8_t>(2));
  const OnDevice wide(queue(), std::vector<std::int64_t>(2));
  const Generated<Sawtooth> first{0};
  const Generated<Sawtooth> last{9'000'010};
  EXPECT_EQ(wide.read(generic::histogram(native(), first, last, 2, 0.0, 3.0, wide.begin())),
            (std::vector<std::int64_t>(2, 2'700'003)));
  EXPECT_EQ(narrow.read(generic::histogram(native(), first, last, 2, 0.0, 3.0, narrow.begin())),
            (std::vector<std::uint8_t>(2, 2'700'003 % 256)));
}

TEST_F(Generic, EdgesMayBeGeneratedOrStillBeingComputed) {
  const OnDevice x(queue(), std::vector<float>{0, 1, 3.5, 4, 5, 8.99F, 9});
  const OnDevice counts(queue(), std::vector<int>(3));
  EXPECT_EQ(counts.read(generic::histogram(native(), x.begin(), x.end(), Generated<Square>{0},
                                           Generated<Square>{4}, counts.begin())),
            (std::vector{1, 2, 3}));
  const OnDevice edges(queue(), std::vector<float>(4, NAN));
  const Event made = generic::subtract_left_copy(native(), Generated<Square>{0}, Generated<Square>{4},
                                                 edges.begin());  // 0, 1, 3, 5
  EXPECT_EQ(counts.read(generic::histogram(native(), x.begin(), x.end(), edges.begin(), edges.end(),
                                           counts.begin(), {made})),
            (std::vector{1, 1, 2}));
}

TEST_F(Generic, BadInputIsNamedAndLeavesTheOutputUnchanged) {
  const OnDevice x(queue(), std::vector<float>{3, 2, 1});
  const OnDevice counts(queue(), std::vector{7, 7});
  EXPECT_TRUE(refuses("edges: expected", [&] {
    generic::histogram(native(), x.begin(), x.end(), x.begin(), x.end(), counts.begin()).wait();
  }));
  EXPECT_TRUE(refuses("bins: expected",
                      [&] { generic::histogram(native(), x.begin(), x.end(), 0, 0, 3.0F, counts.begin()); }));
  EXPECT_TRUE(refuses("last: expected", [&] { generic::subtract_left(native(), x.end(), x.begin()); }));
  EXPECT_TRUE(refuses("out: expected memory apart from first",
                      [&] { generic::subtract_left_copy(native(), x.begin(), x.end() - 1, x.begin() + 1); }));
  EXPECT_EQ(counts.read(), (std::vector{7, 7}));
  EXPECT_EQ(x.read(), (std::vector<float>{3, 2, 1}));
}

}  // namespace ogive::test
