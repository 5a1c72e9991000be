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
  static void wait(OGIVE_RT(Stream_t) /*stream*/, OGIVE_RT(Error_t) /*status*/, void* self) {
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
  OGIVE_RT(Event_t) passed = nullptr;
  ASSERT_EQ(OGIVE_RT(EventCreate)(&passed), OGIVE_RT(Success));
  ASSERT_EQ(OGIVE_RT(StreamAddCallback)(nullptr, Gate::wait, &gate, 0), OGIVE_RT(Success));
  ASSERT_EQ(OGIVE_RT(EventRecord)(passed, nullptr), OGIVE_RT(Success));
  const Event done = submit({passed});
  EXPECT_FALSE(done.ready());
  gate.open = true;
  EXPECT_EQ(OGIVE_RT(EventSynchronize)(done), OGIVE_RT(Success));
  EXPECT_EQ(counts.read(), (std::vector{1, 1, 1}));
  EXPECT_EQ(OGIVE_RT(EventDestroy)(passed), OGIVE_RT(Success));
}

static_assert(std::is_convertible_v<const Event&, OGIVE_RT(Event_t)>);
static_assert(!std::is_convertible_v<Event, OGIVE_RT(Event_t)>, "the handle would dangle");

TEST_F(Generic, TheCallersEventMayBeDestroyedOnceTheCallReturns) {
  const OnDevice x(queue(), std::vector<float>{1, 2, 4});
  OGIVE_RT(Event_t) earlier = nullptr;
  ASSERT_EQ(OGIVE_RT(EventCreate)(&earlier), OGIVE_RT(Success));
  ASSERT_EQ(OGIVE_RT(EventRecord)(earlier, nullptr), OGIVE_RT(Success));
  const Event done = generic::subtract_left(native(), x.begin(), x.end(), Difference{}, {earlier});
  ASSERT_EQ(OGIVE_RT(EventDestroy)(earlier), OGIVE_RT(Success));
  EXPECT_EQ(x.read(done), (std::vector<float>{1, 1, 2}));
}

TEST_F(Generic, APointerToPlainHostMemoryIsRefusedByName) {
  std::vector<float> x(4);
  EXPECT_TRUE(refuses("out: expected memory that the queue",
                      [&] { generic::subtract_left(native(), x.data(), x.data() + 4); }));
}

}  // namespace
}  // namespace ogive::test
