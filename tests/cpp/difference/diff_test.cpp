#include <algorithm>
#include <complex>
#include <numeric>

#include "difference/diff_mask.hpp"
#include "support/backends.hpp"
#include "support/denormals.hpp"
#include "support/differences.hpp"

namespace ogive::test {
namespace {

OGIVE_CONFORMANCE_SUITE(Diff);

TEST_P(Diff, AScalarIsPrependedOrAppendedAtEveryPosition) {
  const Placed a(queue(), column_of(DType::int32, {1, 2, 4, 7, 11, 16}));
  const Placed ten(queue(), column_of(DType::int32, {10}));
  const ArrayView scalar = ten.view().restrided({}, {});
  const Placed out(queue(), poison(DType::int32, 6));
  diff(queue(), a.rows_of(3), out.rows_of(3), {.prepend = scalar}).wait();
  EXPECT_TRUE(same(out.read(), column_of(DType::int32, {-9, 1, 2, -3, 4, 5})));
  diff(queue(), a.rows_of(3), out.rows_of(3), {.axis = 0, .append = scalar}).wait();
  EXPECT_TRUE(same(out.read(), column_of(DType::int32, {6, 9, 12, 3, -1, -6})));
  diff(queue(), a.rows_of(3), out.rows_of(3), {.n = 0, .append = scalar}).wait();
  EXPECT_TRUE(same(out.read(), a.read()));
}

TEST_P(Diff, EveryRealTypeIsRoundedAfterEachSubtraction) {
  for (const DType dtype : adjacent_difference_dtypes()) {
    for (const int n : {1, 2, 3})
      ASSERT_TRUE(matches(queue(), {.dtype = dtype, .shape = {3, 300}, .axis = 1, .n = n}));
  }
}

TEST_P(Diff, RowsOfAnyLengthWorkAlongEitherAxis) {
  for (const DType dtype : {DType::uint8, DType::int16, DType::float32, DType::int64}) {
    for (const int columns : {1, 2, 3, 4, 6, 16, 17, 25, 34, 65, 129, 258, 513, 1030}) {
      for (const int axis : {0, 1}) {
        const Shape shape{3 + 2000 / columns, columns};
        ASSERT_TRUE(
            matches(queue(), {.dtype = dtype, .shape = shape, .axis = axis, .prepended = columns % 2}));
        ASSERT_TRUE(matches(queue(), {.dtype = dtype, .shape = shape, .axis = axis, .n = 2}));
      }
    }
  }
}

TEST_P(Diff, AnyLayoutOfInputAndOutputWorks) {
  for (const Placement& placement : odd_placements()) {
    for (const Shape& shape : {Shape{1, 4100, 1}, Shape{5, 4, 3}}) {
      ASSERT_TRUE(matches(queue(), {DType::float32, shape, 1, 1, 2, 1, placement, {}}));
      ASSERT_TRUE(matches(queue(), {DType::int16, shape, 1, 2, 0, 1, {}, placement}));
    }
  }
}

TEST_P(Diff, HigherOrdersCrossTheSeamsOfTilesAndParts) {
  tuning().block_bytes = on_cpu() ? 4096 : 512;
  for (const int n : {2, 5}) {
    ASSERT_TRUE(matches(queue(), {DType::int32, {1000}, 0, n, 300, 1}));
    for (const int axis : {0, 1, 2}) ASSERT_TRUE(matches(queue(), {DType::int32, {6, 7, 23}, axis, n, 1, 2}));
  }
  ASSERT_TRUE(matches(queue(), {DType::int64, {2, 150}, 1, 70}));
}

TEST_P(Diff, EmptyPartsAndOrdersBeyondTheLengthWork) {
  for (const int n : {1, 3, 4, 9}) {
    ASSERT_TRUE(matches(queue(), {DType::int32, {2, 4}, 1, n}));
    ASSERT_TRUE(matches(queue(), {DType::int32, {2, 0}, 1, n, 1, 3}));
    ASSERT_TRUE(matches(queue(), {DType::int32, {0, 4}, 1, n, 1}));
  }
}

TEST_P(Diff, TransposedAndCroppedViewsWork) {
  Column squares{DType::int32};
  for (int i = 0; i < 64; ++i) squares.add(i * i);
  const Placed memory(queue(), squares);
  const ArrayView corner = memory.view().restrided({2, 2, 3}, {4, 16, 64});
  const Placed out(queue(), poison(DType::int32, 8));
  diff(queue(), corner, shaped(out, {2, 2, 2})).wait();
  EXPECT_TRUE(same(out.read(), column_of(DType::int32, {256, 768, 384, 896, 288, 800, 416, 928})));
  diff(queue(), corner, out.view().restrided({2, 2, 2}, {4, 8, 16})).wait();
  EXPECT_TRUE(same(out.read(), column_of(DType::int32, {256, 288, 384, 416, 768, 800, 896, 928})));
}

TEST_P(Diff, ComplexNumbersAreSubtractedPartByPart) {
  const std::vector<std::complex<float>> a{{1, 2}, {4, 8}, {9, -1}};
  std::vector<std::complex<float>> out(2);
  diff(queue(), a, out).wait();
  EXPECT_EQ(out, (std::vector<std::complex<float>>{{3, 6}, {5, -9}}));
}

TEST_P(Diff, AMaskSpreadsToEveryResultThatUsesTheElement) {
  const Placed mask(queue(), column_of(DType::boolean, {0, 0, 0, 1, 1, 0, 0, 0}));
  const Placed out(queue(), poison(DType::boolean, 6));
  detail::diff_mask(queue(), mask.view(), out.view(), {.n = 2}).wait();
  EXPECT_TRUE(same(out.read(), column_of(DType::boolean, {0, 1, 1, 1, 1, 0})));
}

TEST_P(Diff, TheCallersDenormalModeChangesNothing) {
  const Placed a(queue(), {DType::float32, {1, 4, 9}});
  const Placed out(queue(), poison(DType::float32, 2));
  with_denormals_flushed([&] { diff(queue(), a.view(), out.view()).wait(); });
  EXPECT_TRUE(same(out.read(), {DType::float32, {3, 5}}));
}

TEST_P(Diff, BadArgumentsAreNamed) {
  const ArrayView a = queue().allocate(DType::int32, {2, 3});
  const ArrayView out = queue().allocate(DType::int32, {2, 2});
  const auto with = [&](const DiffOptions& options) {
    return [&, options] { diff(queue(), a, out, options); };
  };
  EXPECT_TRUE(refuses("n: expected a non-negative order, found -1", with({.n = -1})));
  EXPECT_TRUE(refuses("axis: expected -2 to 1 for shape (2, 3), found 2", with({.axis = 2})));
  EXPECT_TRUE(refuses("out: expected shape (1, 3), found (2, 2)", with({.axis = 0})));
  EXPECT_TRUE(refuses("append: expected a scalar, or the shape of a", with({.append = a.rows(0, 1)})));
  EXPECT_TRUE(refuses<UnsupportedType>("prepend: expected the dtype of a",
                                       with({.prepend = a.retyped(DType::uint32)})));
  EXPECT_TRUE(
      refuses("out: expected memory apart from a", [&] { diff(queue(), a, a.restrided({2, 2}, {})); }));
  EXPECT_TRUE(refuses("a: expected an array that is at least one", [&] { diff_shape(a.restrided({}, {})); }));
}

}  // namespace
}  // namespace ogive::test
