// The drop-in's overloads that take an environment in place of temporary storage.

#include <cuda/stream_ref>

#include "generic/fixtures.hpp"
#include "generic/on_stream.cuh"
#include "ogive/device_adjacent_difference.hpp"

namespace ogive::test {
namespace {

using Ours = DeviceAdjacentDifference;

class Environment : public OnStream {
 protected:
  template <class... Env>
  void expect_all_four_right(Env... env) {
    for (std::size_t size : {0, 1, 2, 1025, 100003}) {
      const std::vector<Reading> values = numbered<Reading>(static_cast<int>(size));
      const OnDevice left(queue(), values);
      const OnDevice right(queue(), values);
      const OnDevice left_copy(queue(), values);
      const OnDevice right_copy(queue(), values);
      ASSERT_EQ(Ours::SubtractLeftCopy(left.begin(), left_copy.begin(), size, Change{}, env...), cudaSuccess);
      ASSERT_EQ(Ours::SubtractRightCopy(left.begin(), right_copy.begin(), size, Change{}, env...),
                cudaSuccess);
      ASSERT_EQ(Ours::SubtractLeft(left.begin(), size, Change{}, env...), cudaSuccess);
      ASSERT_EQ(Ours::SubtractRight(right.begin(), size, Change{}, env...), cudaSuccess);
      ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
      EXPECT_TRUE(left.read() == expected_differences(values, Change{}, true));
      EXPECT_TRUE(right.read() == expected_differences(values, Change{}, false));
      EXPECT_TRUE(left_copy.read() == left.read() && right_copy.read() == right.read());
    }
  }

  /// Work that went to any other stream would run at once, and not again with the graph.
  template <class Env>
  void expect_captured_on_own_stream(Env env) {
    const OnDevice x(queue(), std::vector{1, 4, 9, 16});
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t program = nullptr;
    ASSERT_EQ(cudaStreamBeginCapture(native(), cudaStreamCaptureModeGlobal), cudaSuccess);
    EXPECT_EQ(Ours::SubtractLeft(x.begin(), 4, Minus{}, env), cudaSuccess);
    ASSERT_EQ(cudaStreamEndCapture(native(), &graph), cudaSuccess);
    ASSERT_EQ(cudaGraphInstantiateWithFlags(&program, graph, 0), cudaSuccess);
    for (int run = 0; run < 2; ++run) ASSERT_EQ(cudaGraphLaunch(program, native()), cudaSuccess);
    EXPECT_EQ(x.read(), (std::vector{1, 2, 2, 2}));
    EXPECT_EQ(cudaGraphExecDestroy(program), cudaSuccess);
    EXPECT_EQ(cudaGraphDestroy(graph), cudaSuccess);
  }
};

TEST(DropInSizes, ThatAreNegativeAreRefusedWithAnEnvironmentToo) {
  float* const none = nullptr;
  EXPECT_EQ(Ours::SubtractLeft(none, -1), cudaErrorInvalidValue);
  EXPECT_EQ(Ours::SubtractRightCopy(none, none, -1), cudaErrorInvalidValue);
  EXPECT_EQ(Ours::SubtractRight(none, 0), cudaSuccess);
}

TEST_F(Environment, MayBeLeftOutOrBeAStream) {
  expect_all_four_right();
  expect_all_four_right(native());
  expect_captured_on_own_stream(native());
  expect_captured_on_own_stream(::cuda::stream_ref(native()));
}

#ifdef OGIVE_CCCL_ENVIRONMENTS

namespace execution = ::cuda::std::execution;

struct Usage {
  int allocations = 0;
  int live = 0;
  bool exhausted = false;
};

struct CountingResource {
  void* allocate(::cuda::stream_ref stream, std::size_t bytes, std::size_t /*alignment*/) {
    void* memory = nullptr;
    if (usage->exhausted || cudaMallocAsync(&memory, bytes, stream.get()) != cudaSuccess)
      throw std::bad_alloc();
    ++usage->allocations;
    ++usage->live;
    return memory;
  }

  void deallocate(::cuda::stream_ref stream, void* memory, std::size_t /*bytes*/, std::size_t /*alignment*/) {
    EXPECT_EQ(cudaFreeAsync(memory, stream.get()), cudaSuccess);
    --usage->live;
  }

  // CCCL requires these of a resource, but a call that used them would wait.
  void* allocate_sync(std::size_t /*bytes*/, std::size_t /*alignment*/) { throw std::bad_alloc(); }
  void deallocate_sync(void* /*memory*/, std::size_t /*bytes*/, std::size_t /*alignment*/) { ADD_FAILURE(); }
  bool operator==(const CountingResource&) const = default;

  Usage* usage;
};

TEST_F(Environment, MayHoldAStreamAndAMemoryResource) {
  Usage usage;
  const execution::prop stream{::cuda::get_stream, ::cuda::stream_ref(native())};
  const execution::prop resource{::cuda::mr::get_memory_resource, CountingResource{&usage}};
  const execution::env env{stream, resource};
  expect_all_four_right(execution::env<>{});
  expect_all_four_right(env);
  expect_captured_on_own_stream(env);
  EXPECT_GT(usage.allocations, 0);
  EXPECT_EQ(usage.live, 0);

  usage.exhausted = true;
  const OnDevice x(queue(), std::vector{1, 4});
  EXPECT_EQ(Ours::SubtractLeft(x.begin(), 2, Minus{}, env), cudaErrorMemoryAllocation);
  EXPECT_EQ(x.read(), (std::vector{1, 4}));
}

#endif

}  // namespace
}  // namespace ogive::test
