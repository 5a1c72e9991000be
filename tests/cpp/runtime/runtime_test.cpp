// The CUDA back end on a stand-in runtime with three GPUs, of which the last has no memory pools.

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "core/backend.hpp"
#include "ogive/cuda.hpp"
#include "ogive/detail/services.hpp"
#include "runtime/entry_points.hpp"
#include "runtime/fake_runtime.hpp"
#include "support/refusals.hpp"

extern "C" const ogive::detail::BackendModule* ogive_backend_module();

namespace ogive::test {
namespace {

class FakeGpus : public testing::Test {
 protected:
  /// Each test starts as a thread that has not used CUDA. What Ogive has cached stays allocated.
  void SetUp() override {
    auto kept = std::move(fake.allocations);
    fake = {};
    fake.allocations = std::move(kept);
  }

  void TearDown() override {
    EXPECT_FALSE(fake.capture_invalidated);
    EXPECT_EQ(fake.early_frees, 0);
    EXPECT_EQ(fake.thread_mode, cudaStreamCaptureModeGlobal);
    fake.captured = nullptr;
  }

  /// Uses scratch, copies, kernels and events. Since no kernel runs, only the copy has a result to check.
  static void work_on(const Queue& queue) {
    const std::vector<float> values{1, 2, 4};
    std::vector<float> back(3);
    const ArrayView x = queue.allocate(DType::float32, {3});
    queue.copy(x, back, {queue.copy(values, x)}).wait();
    EXPECT_EQ(back, values);
    const Event done = adjacent_difference(queue, values, x);
    EXPECT_FALSE(done.ready());
    done.wait();
    EXPECT_TRUE(done.ready());
  }

  /// What GPU 1 says to memory of this type that was allocated on GPU 0.
  std::string using_memory_of_gpu_0(cudaMemoryType type) {
    const Queue queue = cuda_queue(nullptr, 1);
    const ArrayView x(static_cast<float*>(fake.allocate(type, 0, 12)), {3}, queue.device());
    return error_of([&] { adjacent_difference(queue, x, x).wait(); });
  }

  FakeRuntime& fake = fake_runtime();
  CUstream_st stream;
};

TEST_F(FakeGpus, WorkOnGpu1StartsNoContextOnGpu0) {
  work_on(cuda_queue(nullptr, 1));
  EXPECT_EQ(fake.contexts, std::set{1});
  EXPECT_EQ(fake.current, std::nullopt);
  EXPECT_EQ(cuda_queue().device().index, 0);
}

TEST_F(FakeGpus, TheGpuOfAnAddressIsFoundWithNoContext) {
  EXPECT_EQ(ogive_backend_module()->device_of(fake.allocate(cudaMemoryTypeDevice, 1, 4)), 1);
  EXPECT_EQ(ogive_backend_module()->device_of(&stream), -1);
  EXPECT_TRUE(fake.contexts.empty());
}

TEST_F(FakeGpus, TheCallersDeviceStaysCurrent) {
  for (int callers = 0; callers < gpu_count; ++callers) {
    cudaSetDevice(callers);
    work_on(cuda_queue(nullptr, 1));
    EXPECT_EQ(fake.current, callers);
    EXPECT_EQ(cuda_queue().device().index, callers);
  }
}

TEST_F(FakeGpus, MemoryOfAnotherGpuNeedsPeerAccess) {
  fake.peers = {{0, 1}};
  EXPECT_EQ(using_memory_of_gpu_0(cudaMemoryTypeDevice),
            "x: expected memory that the queue on cuda:1 can use, found a pointer to memory of another GPU, "
            "with no peer access to it");
  fake.peers = {{1, 0}};
  EXPECT_EQ(using_memory_of_gpu_0(cudaMemoryTypeDevice), "no error");
}

TEST_F(FakeGpus, ManagedAndPinnedMemoryServeEveryGpu) {
  EXPECT_EQ(using_memory_of_gpu_0(cudaMemoryTypeManaged), "no error");
  EXPECT_EQ(using_memory_of_gpu_0(cudaMemoryTypeHost), "no error");
}

TEST_F(FakeGpus, WithoutPoolsScratchIsFreedOnceItsWorkHasEnded) {
  const Queue queue = cuda_queue(&stream, gpu_without_pools);
  work_on(queue);
  const std::vector<float> values{1, 2, 4};
  const ArrayView out = queue.allocate(DType::float32, {3});
  const std::size_t before = fake.allocations.size();
  const Event done = adjacent_difference(queue, values, out);
  EXPECT_TRUE(fake.busy) << "the call waited";
  EXPECT_GT(fake.allocations.size(), before);
  done.wait();
  EXPECT_EQ(fake.allocations.size(), before);
}

TEST_F(FakeGpus, RunningOutOfMemoryIsReportedWithOrWithoutPools) {
  fake.out_of_memory = true;
  for (const int index : {1, gpu_without_pools})
    EXPECT_THROW(cuda_queue(nullptr, index).allocate(DType::uint8, {1}), OutOfDeviceMemory);
}

TEST_F(FakeGpus, EveryOperationRefusesACapturedStreamBeforeEnqueuingAnything) {
  // The legacy default stream is refused too, since it waits for a blocking stream.
  for (cudaStream_t native : {&stream, cudaStream_t{}}) {
    const auto calls = entry_points(cuda_queue(native, 0));
    fake.captured = &stream;
    fake.enqueued.clear();
    for (const auto& [name, call] : calls) {
      const std::string message = error_of<DeviceError>(call);
      EXPECT_NE(message.find(capture_refusal), std::string::npos) << name << ": " << message;
      EXPECT_EQ(fake.enqueued[native], 0) << name;
    }
    fake.captured = nullptr;
  }
}

TEST_F(FakeGpus, WorkOnOtherStreamsLeavesACaptureValid) {
  stream.blocking = false;
  fake.captured = &stream;
  for (int index = 0; index < gpu_count; ++index) work_on(cuda_queue(nullptr, index));
}

TEST_F(FakeGpus, TheEventsOfGenericKernelsCanBeCapturedButNotWaitedFor) {
  const Queue queue = cuda_queue(&stream, 0);
  const Event earlier = detail::join_events(queue, {}, {});
  fake.captured = &stream;
  const Event captured = detail::join_events(queue, {detail::join_events(queue, {}, {})}, {});
  EXPECT_THROW(captured.wait(), DeviceError);
  EXPECT_THROW(captured.ready(), DeviceError);
  EXPECT_THROW(detail::join_events(queue, {earlier}, {}), DeviceError);

  CUstream_st other;
  const std::vector<float> x(3);
  std::vector<float> out(3);
  EXPECT_THROW(cuda_queue(&other, 0).copy(x, out, {captured}), DeviceError);
}

TEST_F(FakeGpus, APreparedRunOnlyEnqueuesEvenDuringCapture) {
  CUstream_st captured{false};
  const Queue queue = cuda_queue(&captured, 1);
  const ArrayView x = queue.allocate(DType::float32, {1 << 20});
  const ArrayView weights = queue.allocate(DType::int32, x.shape());
  for (const std::int64_t bins : {10, 100000}) {
    const ArrayView totals = queue.allocate(DType::int64, {bins});
    const int enqueued = fake.enqueued[&captured];
    const PreparedHistogram prepared(queue, {{x, Axis::log(bins, 1, 9)}}, totals, {.weights = weights});
    EXPECT_EQ(fake.enqueued[&captured], enqueued);
    const ArrayView scratch =
        queue.allocate(DType::uint8, {static_cast<std::int64_t>(prepared.scratch_bytes())});
    fake.captured = &captured;
    fake.slow_calls = 0;
    prepared.run(queue, {x.data(), weights.data()}, totals.data(),
                 {scratch.data(), prepared.scratch_bytes()});
    EXPECT_EQ(fake.slow_calls, 0);
    EXPECT_GT(fake.enqueued[&captured], enqueued);
    fake.captured = nullptr;
  }
}

TEST_F(FakeGpus, LargeUploadsShareOnePageLockedBuffer) {
  const Queue queue = cuda_queue();
  std::vector<int> values(9'000'000);
  std::iota(values.begin(), values.end(), 0);
  const ArrayView there = queue.allocate(DType::int32, {std::ssize(values)});
  const auto locked = [&] {
    return std::ranges::count(fake.allocations, cudaMemoryTypeHost,
                              [](const auto& entry) { return entry.second.type; });
  };
  const auto before = locked();
  for (int i = 0; i < 3; ++i) queue.copy(values, there).wait();
  EXPECT_EQ(locked(), before + 1);
  EXPECT_TRUE(std::equal(values.begin(), values.end(), reinterpret_cast<const int*>(there.data())));
}

}  // namespace
}  // namespace ogive::test
