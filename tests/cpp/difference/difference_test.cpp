#include <numeric>

#include "support/backends.hpp"
#include "support/denormals.hpp"
#include "support/differences.hpp"

namespace ogive::test {
namespace {

OGIVE_CONFORMANCE_SUITE(Difference);

TEST_P(Difference, KeepsTheFirstOrLastElement) {
  const Placed x(queue(), column_of(DType::int32, {1, 2, 3, 4}));
  const Placed out(queue(), poison(DType::int32, 4));
  adjacent_difference(queue(), x.view(), out.view()).wait();
  EXPECT_TRUE(same(out.read(), column_of(DType::int32, {1, 1, 1, 1})));
  adjacent_difference(queue(), x.view(), x.view(), {.side = Side::right}).wait();
  EXPECT_TRUE(same(x.read(), column_of(DType::int32, {-1, -1, -1, 4})));
}

TEST_P(Difference, EveryOperationWorksOnEveryTypeThatTakesIt) {
  Random random(1);
  using enum BinaryOp;
  for (const BinaryOp op : {subtract, add, multiply, minimum, maximum, bitwise_xor}) {
    for (const DType dtype : adjacent_difference_dtypes(op)) {
      Column x = random_bits(dtype, 1500, random);
      for (const double special : {0.0, -0.0, 1.0, 1.0, -1e300, 1e300}) x.add_with_neighbours(special);
      ASSERT_TRUE(all_four_match(queue(), x, op));
    }
  }
}

TEST_P(Difference, EveryValueOfTheHalfTypesIsRoundedCorrectly) {
  Random random(2);
  for (const DType dtype : {DType::float16, DType::bfloat16}) {
    Column x{dtype};
    for (std::uint64_t bits = 0; bits < 0x10000; ++bits)
      x.bits.push_back(bits ^ (bits % 2 * (random() & 0x9FFEU)));
    ASSERT_TRUE(all_four_match(queue(), x));
  }
}

TEST_P(Difference, SizesRoundEveryVectorAndTileWork) {
  Random random(3);
  for (const DType dtype : {DType::uint8, DType::int16, DType::float32, DType::int64}) {
    for (const int bytes : {8, 16, 32, 64, 2048, 4096, 8192, 16384, 40000, 131072}) {
      for (const int more : {-1, 0, 1, 2}) {
        ASSERT_TRUE(all_four_match(queue(), random_bits(dtype, bytes / size_of(dtype) + more, random)));
      }
    }
  }
}

TEST_P(Difference, AnOutputLargerThanTheCacheIsWrittenToBothEnds) {
  if (!on_cpu()) GTEST_SKIP() << "only the CPU writes large outputs another way";
  std::vector<std::uint32_t> x((std::size_t{8} << 20U) + 77);
  for (std::uint32_t i = 0; i < x.size(); ++i) x[i] = i * i;
  std::vector<std::uint32_t> expected(x.size());
  std::adjacent_difference(x.begin(), x.end(), expected.begin());
  std::vector<std::uint32_t> out(x.size(), 2);
  adjacent_difference(queue(), x, out).wait();
  EXPECT_TRUE(out == expected);
}

TEST_P(Difference, AnyLayoutOfInputAndOutputWorks) {
  Random random(4);
  for (const DType dtype : {DType::uint8, DType::float32, DType::time64}) {
    for (const Placement& placement : odd_placements()) {
      for (const int size : {1, 2, 45000 / size_of(dtype)}) {
        const Column x = random_bits(dtype, size, random);
        ASSERT_TRUE(all_four_match(queue(), x, BinaryOp::subtract, placement, {}));
        ASSERT_TRUE(all_four_match(queue(), x, BinaryOp::subtract, {}, placement));
      }
    }
  }
}

TEST_P(Difference, TheCallersDenormalModeChangesNothing) {
  const Placed x(queue(), {DType::float32, {1, 4, 9}});
  with_denormals_flushed([&] { adjacent_difference(queue(), x.view(), x.view()).wait(); });
  EXPECT_TRUE(same(x.read(), {DType::float32, {1, 3, 5}}));
}

TEST_P(Difference, InterleavedViewsAreApartButPartialOverlapIsRefused) {
  const Placed memory(queue(), column_of(DType::int16, {1, 0, 4, 0, 9, 0}));
  const auto every_other = [&](int first) {
    return ArrayView(memory.view().rows(first, 1).data(), DType::int16, {3}, {{4}, queue().device(), true});
  };
  adjacent_difference(queue(), every_other(0), every_other(1)).wait();
  for (const ArrayView& out : {memory.view().rows(1, 3), every_other(0)}) {
    EXPECT_TRUE(refuses("out: expected memory apart from x",
                        [&] { adjacent_difference(queue(), memory.view().rows(0, 3), out); }));
  }
  EXPECT_TRUE(same(memory.read(), column_of(DType::int16, {1, 1, 4, 3, 9, 5})));
}

TEST_P(Difference, AnOperationThatATypeLacksIsRefused) {
  const ArrayView x = queue().allocate(DType::float32, {4});
  EXPECT_TRUE(refuses<UnsupportedType>("x: expected one of the dtypes bool, int8", [&] {
    adjacent_difference(queue(), x, x, {.op = BinaryOp::bitwise_xor});
  }));
}

}  // namespace
}  // namespace ogive::test
