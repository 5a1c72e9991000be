// The same calls on Ogive's drop-in and on CUB give the same bytes.

#include <thrust/device_ptr.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/reverse_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_adjacent_difference.cuh>

#include "generic/fixtures.hpp"
#include "generic/on_stream.cuh"
#include "ogive/device_adjacent_difference.hpp"

namespace ogive::test {
namespace {

using LikeCub = OnStream;

/// CUB needs a default constructor.
struct Point {
  Point() = default;
  OGIVE_PORTABLE explicit Point(int seed) : x(seed), tag(static_cast<short>(seed % 77)) {}
  friend bool operator==(const Point&, const Point&) = default;

  double x;
  short tag;
};

struct Step {
  __device__ Point operator()(const Point& a, const Point& b) const {
    Point result(a.tag + 2 * b.tag);
    result.x = a.x - b.x;
    return result;
  }
};

struct Rises {
  __device__ bool operator()(int a, int b) const { return a > b; }
};

/// Runs `call(library, temp, bytes, in, out, n)` on both libraries, and compares both arrays afterwards.
template <class In, class Out, class Call>
void expect_same(const Queue& queue, Call call) {
  for (const int n : {0, 1, 2, 1000, 70001, 3'000'000}) {
    const auto results = [&](auto library) {
      const OnDevice in(queue, numbered<In>(n));
      const OnDevice out(queue, std::vector<Out>(n, Out(5)));
      std::size_t bytes = 0;
      EXPECT_EQ(call(library, nullptr, bytes, in.begin(), out.begin(), n), cudaSuccess);
      const OnDevice temp(queue, std::vector<char>(bytes));
      EXPECT_EQ(call(library, temp.begin(), bytes, in.begin(), out.begin(), n), cudaSuccess);
      EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
      return std::pair(in.read(), out.read());
    };
    ASSERT_TRUE(results(DeviceAdjacentDifference{}) == results(cub::DeviceAdjacentDifference{}))
        << n << " elements";
  }
}

#define CALL(name, ...)                                                                                  \
  [&](auto library, void* temp, std::size_t& bytes, [[maybe_unused]] auto in, [[maybe_unused]] auto out, \
      int n) { return decltype(library)::name(temp, bytes, __VA_ARGS__); }

template <class T, class... Op>
void expect_all_four_same(const Queue& queue, Op... op) {
  expect_same<T, T>(queue, CALL(SubtractLeftCopy, in, out, n, op...));
  expect_same<T, T>(queue, CALL(SubtractRightCopy, in, out, n, op...));
  expect_same<T, T>(queue, CALL(SubtractLeft, in, n, op...));
  expect_same<T, T>(queue, CALL(SubtractRight, in, n, op...));
}

TEST_F(LikeCub, ForNumbersAndStructs) {
  expect_all_four_same<std::int8_t>(queue());
  expect_all_four_same<double>(queue());
  expect_all_four_same<int>(queue(), Rises{});
  expect_all_four_same<Point>(queue(), Step{}, native());
}

TEST_F(LikeCub, ForAnotherOutputType) {
  expect_same<std::uint8_t, std::int64_t>(queue(),
                                          CALL(SubtractLeftCopy, in, out, static_cast<std::size_t>(n)));
  expect_same<int, float>(queue(), CALL(SubtractRightCopy, in, out, n, Rises{}));
}

TEST_F(LikeCub, ForThrustsIterators) {
  const auto squares =
      thrust::make_transform_iterator(thrust::make_counting_iterator<std::int64_t>(3), Square{});
  expect_same<int, std::int64_t>(queue(),
                                 CALL(SubtractLeftCopy, squares, thrust::device_pointer_cast(out), n));
  expect_same<int, int>(
      queue(), CALL(SubtractRight, thrust::make_reverse_iterator(thrust::device_pointer_cast(in + n)), n));
}

}  // namespace
}  // namespace ogive::test
