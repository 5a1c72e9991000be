#include "generic/fixtures.hpp"
#include "generic/on_stream.cuh"
#include "ogive/device_adjacent_difference.hpp"
#include "public_names/stream.hpp"

namespace ogive::test {
namespace {

using DropIn = OnStream;
using Ours = DeviceAdjacentDifference;
constexpr auto success = cudaSuccess;
constexpr auto invalid = cudaErrorInvalidValue;

TEST(DropInSizes, AreNeverZeroAndTooLittleIsRefused) {
  float* const none = nullptr;
  std::size_t bytes = 0;
  char temp = 0;
  EXPECT_EQ(Ours::SubtractRightCopy(nullptr, bytes, none, none, std::uint8_t{0}), success);
  EXPECT_GT(bytes, 0U);
  EXPECT_EQ(Ours::SubtractLeftCopy(&temp, bytes, none, none, 0L), success);
  EXPECT_EQ(Ours::SubtractLeft(nullptr, bytes, none, std::uint64_t{1} << 33U), success);
  EXPECT_EQ(Ours::SubtractLeft(&temp, --bytes, none, std::uint64_t{1} << 33U), invalid);
  EXPECT_EQ(Ours::SubtractRight(nullptr, bytes, none, -1), invalid);
}

TEST_F(DropIn, WorksInPlaceWithExactlyTheStorageItAskedForAtAnyAddress) {
  for (const int size : {1, 3, 4, 1025, 2049, 100003}) {
    const std::vector<float> values = numbered<float>(size);
    const OnDevice x(queue(), values);
    std::size_t bytes = 0;
    ASSERT_EQ(Ours::SubtractRight(nullptr, bytes, x.begin(), size), success);
    const OnDevice temp(queue(), std::vector<char>(bytes + 2, 'g'));
    ASSERT_EQ(Ours::SubtractRight(temp.begin() + 1, bytes, x.begin(), size, Minus{}, native(), true),
              success);
    EXPECT_EQ(cudaStreamQuery(native()), success);
    EXPECT_EQ(x.read(), expected_differences(values, Minus{}, false));
    EXPECT_EQ(temp.read().front(), 'g');
    EXPECT_EQ(temp.read().back(), 'g');
  }
}

TEST_F(DropIn, CanBeCapturedInAGraph) {
  const std::vector<Reading> values = numbered<Reading>(5000);
  const OnDevice x(queue(), values);
  std::size_t bytes = 0;
  ASSERT_EQ(Ours::SubtractLeft(nullptr, bytes, x.begin(), 5000, Change{}), success);
  const OnDevice temp(queue(), std::vector<char>(bytes));
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t program = nullptr;
  ASSERT_EQ(cudaStreamBeginCapture(native(), cudaStreamCaptureModeGlobal), success);
  ASSERT_EQ(Ours::SubtractLeft(temp.begin(), bytes, x.begin(), 5000, Change{}, native()), success);
  ASSERT_EQ(cudaStreamEndCapture(native(), &graph), success);
  ASSERT_EQ(cudaGraphInstantiateWithFlags(&program, graph, 0), success);
  for (int run = 0; run < 2; ++run) ASSERT_EQ(cudaGraphLaunch(program, native()), success);
  EXPECT_TRUE(x.read() == expected_differences(expected_differences(values, Change{}, true), Change{}, true));
  EXPECT_EQ(cudaGraphExecDestroy(program), success);
  EXPECT_EQ(cudaGraphDestroy(graph), success);
}

}  // namespace
}  // namespace ogive::test
