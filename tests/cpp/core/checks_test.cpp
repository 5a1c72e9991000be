#include <algorithm>
#include <array>
#include <random>

#include "support/backends.hpp"

namespace ogive::test {
namespace {

class Checks : public testing::Test {
 protected:
  std::array<float, 12> memory{};
  const ArrayView row = ArrayView(memory.data(), {4});
  const ArrayView matrix = ArrayView(&memory[4], {2, 3});
  const ArrayView strided = ArrayView(memory.data(), DType::int32, {4}, {.strides = {8}});
  const std::optional<ArrayView> absent;
};

TEST_F(Checks, EachErrorNamesTheArgumentWhatWasExpectedAndWhatWasFound) {
  EXPECT_EQ(error_of([&] { check::writable({{"a", row}, {"b", strided}}); }),
            "b: expected a writable array, found a read-only one");
  EXPECT_EQ(error_of([&] { check::c_contiguous({"a", strided}); }),
            "a: expected a C-contiguous array, found shape (4,) with strides (8,)");
  EXPECT_EQ(error_of([&] { check::ndim({"a", matrix}, 1); }), "a: expected a 1-D array, found shape (2, 3)");
  EXPECT_EQ(error_of([&] { check::max_ndim({"a", matrix}, 1); }),
            "a: expected an array that is at most 1-D, found shape (2, 3)");
  EXPECT_EQ(error_of([&] { check::min_size({"a", row}, 5); }), "a: expected a size of at least 5, found 4");
  EXPECT_EQ(error_of([&] { check::same_size({{"a", row}, {"b", matrix}}); }),
            "b: expected the size of a, 4, found 6");
  EXPECT_EQ(error_of<UnsupportedType>([&] { check::dtype({"a", row}, DType::int8); }),
            "a: expected dtype int8, found float32");
  EXPECT_EQ(error_of<UnsupportedType>([&] { check::same_dtype({{"a", row}, {"b", strided}}); }),
            "b: expected the dtype of a, float32, found int32");
  const ArrayView remote(memory.data(), {4}, {DeviceKind::cuda, 1});
  EXPECT_EQ(error_of([&] { check::on_device(cpu_queue(), {"a", remote}); }),
            "a: expected an array on cpu, found one on cuda:1");
  const ArrayView repeated(memory.data(), DType::float32, {4}, {.strides = {0}, .writable = true});
  EXPECT_TRUE(refuses("a: expected a writable array, found one whose elements overlap",
                      [&] { check::writable({"a", repeated}); }));
}

TEST_F(Checks, AnAbsentArrayPasses) {
  const check::Arguments list{{"none", absent}, {"row", row}};
  EXPECT_NO_THROW(check::ndim(list, 1));
  EXPECT_NO_THROW(check::same_size(list));
  EXPECT_NO_THROW(check::min_size({"none", absent}, 1));
  EXPECT_NO_THROW(check::common(cpu_queue(), list, {{"matrix", matrix}, {"none", absent}}));
}

TEST_F(Checks, TheCommonSetCatchesEachFault) {
  const ArrayView swapped(memory.data(), DType::float32, {4}, {.swapped = true});
  EXPECT_TRUE(refuses("x: expected aligned elements in native",
                      [&] { check::common(cpu_queue(), {"x", swapped}, {}); }));
  const ArrayView sliding(memory.data(), DType::float32, {3, 3}, {.strides = {4, 4}, .writable = true});
  EXPECT_TRUE(
      refuses("out: expected a writable array, found one whose", [&] { check::writable({"out", sliding}); }));
  EXPECT_TRUE(refuses("x: expected a C-contiguous", [&] { check::common(cpu_queue(), {"x", strided}, {}); }));
  EXPECT_TRUE(refuses("out: expected a writable",
                      [&] { check::common(cpu_queue(), {}, {"out", std::as_const(memory)}); }));
  EXPECT_TRUE(refuses("out: expected memory apart from x",
                      [&] { check::common(cpu_queue(), {"x", memory}, {"out", row}); }));
  EXPECT_TRUE(refuses("b: expected memory apart from a",
                      [&] { check::common(cpu_queue(), {}, {{"a", row}, {"b", row}}); }));
}

TEST(Overlap, IsExactForStridedViewsAndNeverMissedBeyond) {
  std::mt19937 random(1);
  std::array<std::byte, 2048> memory{};
  const auto between = [&](int lo, int hi) { return std::uniform_int_distribution(lo, hi)(random); };
  for (int round = 0; round < 100000; ++round) {
    const int rows = round % 4 == 0 ? 2 : 1;
    std::array<int, 2048> marks{};
    const auto random_view = [&](int mark) {
      const DType dtype = std::array{DType::int8, DType::int16, DType::int32, DType::int64}.at(between(0, 3));
      const int start = between(960, 1080);
      const Shape shape{rows, between(0, 9)};
      const Shape strides{between(-90, 90), between(-40, 40)};
      for (int i = 0; i < rows * shape[1] * size_of(dtype); ++i) {
        const int element = i / size_of(dtype);
        marks.at(start + element / shape[1] * strides[0] + element % shape[1] * strides[1] +
                 i % size_of(dtype)) |= mark;
      }
      return ArrayView(&memory.at(start), dtype, shape, {.strides = strides});
    };
    const ArrayView a = random_view(1);
    const ArrayView b = random_view(2);
    const bool shared = std::ranges::count(marks, 3) > 0;
    if (rows == 1 || shared) {
      ASSERT_EQ(check::may_overlap(a, b), shared) << "round " << round;
    }
  }
}

}  // namespace
}  // namespace ogive::test
