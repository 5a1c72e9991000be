#include <atomic>
#include <chrono>
#include <thread>

#include "generic/on_stream.cuh"

namespace ogive::test {
using Generic = OnStream;
}

#include "generic/suite.hpp"

namespace ogive::test {
namespace {

/// Holds a stream up until it is opened, or for so long that a call must have blocked on it.
struct Gate {
  static void wait(cudaStream_t /*stream*/, cudaError_t /*status*/, void* self) {
    const auto give_up = std::chrono::steady_clock::now() + std::chrono::seconds(20);
    while (!static_cast<Gate*>(self)->open && std::chrono::steady_clock::now() < give_up)
      std::this_thread::yield();
  }

  std::atomic<bool> open = false;
};

TEST_F(Generic, CallsFollowAnotherStreamsEventWithoutBlocking) {
  const OnDevice x(queue(), std::vector<float>{1, 2, 4, 8});
  const OnDevice counts(queue(), std::vector<int>(3));
  const OnDevice density(queue(), std::vector<float>(4));
  const ArrayView samples(x.begin(), {4}, queue().device());
  const auto submit = [&](const Events& after) {
    generic::histogram(native(), x.begin(), x.end(), 3, 0.0, 9.0, counts.begin(), after);
    generic::histogram(native(), x.begin(), x.end(), x.begin(), x.end(), counts.begin());
    return kde(queue(), samples, samples, ArrayView(density.begin(), {4}, queue().device()),
               {.bandwidth = 1});
  };
  submit({}).wait();  // loading a kernel for the first time may wait for the device

  Gate gate;
  cudaEvent_t passed = nullptr;
  ASSERT_EQ(cudaEventCreate(&passed), cudaSuccess);
  ASSERT_EQ(cudaStreamAddCallback(nullptr, Gate::wait, &gate, 0), cudaSuccess);
  ASSERT_EQ(cudaEventRecord(passed, nullptr), cudaSuccess);
  const Event done = submit({passed});
  EXPECT_FALSE(done.ready());
  gate.open = true;
  EXPECT_EQ(cudaEventSynchronize(done), cudaSuccess);
  EXPECT_EQ(counts.read(), (std::vector{1, 1, 1}));
  EXPECT_EQ(cudaEventDestroy(passed), cudaSuccess);
}

static_assert(std::is_convertible_v<const Event&, cudaEvent_t>);
static_assert(!std::is_convertible_v<Event, cudaEvent_t>, "the handle would dangle");

TEST_F(Generic, TheCallersEventMayBeDestroyedOnceTheCallReturns) {
  const OnDevice x(queue(), std::vector<float>{1, 2, 4});
  cudaEvent_t earlier = nullptr;
  ASSERT_EQ(cudaEventCreate(&earlier), cudaSuccess);
  ASSERT_EQ(cudaEventRecord(earlier, nullptr), cudaSuccess);
  const Event done = generic::subtract_left(native(), x.begin(), x.end(), Difference{}, {earlier});
  ASSERT_EQ(cudaEventDestroy(earlier), cudaSuccess);
  EXPECT_EQ(x.read(done), (std::vector<float>{1, 1, 2}));
}

TEST_F(Generic, APointerToPlainHostMemoryIsRefusedByName) {
  std::vector<float> x(4);
  EXPECT_TRUE(refuses("out: expected memory that the queue",
                      [&] { generic::subtract_left(native(), x.data(), x.data() + 4); }));
}

}  // namespace
}  // namespace ogive::test
