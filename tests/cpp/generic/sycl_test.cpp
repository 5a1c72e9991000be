#include <oneapi/dpl/iterator>
// oneDPL comes first.
#include <gtest/gtest.h>

#include <chrono>
#include <cstdlib>
#include <future>
#include <memory>

#include "ogive/generic/sycl.hpp"
#include "ogive/prepared_histogram.hpp"
#include "public_names/sycl.hpp"

namespace ogive::test {

/// An out-of-order queue, on which only events order anything.
class Generic : public testing::Test {
 protected:
  sycl::queue& native() { return queue_; }
  Queue queue() const { return sycl_queue(queue_); }

 private:
  sycl::queue queue_;
};

}  // namespace ogive::test

#include "generic/suite.hpp"

namespace ogive::test {
namespace {

/// An event that ends when it is opened, or after so long that a call must have blocked on it.
class Gate {
 public:
  explicit Gate(sycl::queue& queue)
      : event_(queue.submit([&](sycl::handler& handler) {
          handler.host_task(
              [opened = open_.get_future().share()] { opened.wait_for(std::chrono::minutes(2)); });
        })) {}

  const sycl::event& event() const { return event_; }
  void open() { open_.set_value(); }

 private:
  std::promise<void> open_;
  sycl::event event_;
};

TEST_F(Generic, CallsFollowEventsWithoutBlockingInAndOutOfOrder) {
  sycl::queue in_order(native().get_context(), native().get_device(), sycl::property::queue::in_order{});
  for (sycl::queue* on : {&native(), &in_order}) {
    const Queue ours = sycl_queue(*on);
    const OnDevice x(ours, std::vector<float>(4, NAN));
    const OnDevice counts(ours, std::vector<int>(3));
    const ArrayView samples(x.begin(), {4}, ours.device());
    std::vector<float> density(4);
    const std::vector<float> values{1, 3, 7, 15};

    Gate gate(native());
    const sycl::event filled = on->copy(values.data(), x.begin(), 4, gate.event());
    const sycl::event subtracted = adjacent_difference(ours, samples, samples, {.after = {filled}});
    const Event counted =
        generic::histogram(*on, x.begin(), x.end(), x.begin(), x.end(), counts.begin(), {subtracted});
    const Event estimated = kde(ours, samples, samples, density, {.bandwidth = 0.01, .after = {subtracted}});
    EXPECT_FALSE(counted.ready() || estimated.ready());
    gate.open();
    EXPECT_EQ(counts.read(counted), (std::vector{1, 1, 1}));
    estimated.wait();
    EXPECT_NEAR(density[2], 9.97356, 1e-3);
  }
}

TEST_F(Generic, TheEventOfEmptyInputStillFollowsTheGivenOnes) {
  float* const none = nullptr;
  const ArrayView empty(none, {0}, queue().device());
  Gate gate(native());
  const Events events{adjacent_difference(queue(), empty, empty, {.after = {gate.event()}}),
                      generic::subtract_left(native(), none, none, Minus{}, {gate.event()})};
  for (const Event& event : events) EXPECT_FALSE(event.ready());
  gate.open();
  for (sycl::event event : events) event.wait();
}

TEST_F(Generic, MemoryFromAnotherContextIsRefusedByName) {
  if (native().get_backend() == sycl::backend::ext_oneapi_cuda) GTEST_SKIP() << "its contexts share memory";
  const sycl::queue other(sycl::context(native().get_device()), native().get_device());
  const OnDevice foreign(sycl_queue(other), std::vector<float>(4));
  const OnDevice out(queue(), std::vector<float>(4));
  const std::string reason =
      " expected memory that the queue on sycl:0 can use, found memory from another SYCL context";
  EXPECT_TRUE(refuses("x:" + reason, [&] {
    adjacent_difference(queue(), ArrayView(foreign.begin(), {4}, queue().device()),
                        ArrayView(out.begin(), {4}, queue().device()));
  }));
  EXPECT_TRUE(refuses("first:" + reason, [&] {
    generic::subtract_left_copy(native(), foreign.begin(), foreign.end(), out.begin());
  }));
}

TEST_F(Generic, BuffersAndOneDplsIteratorsWork) {
  std::vector<int> values{9, 1, 2, 4, 8};
  std::vector<short> counts(2);
  {
    const sycl::buffer<int> x(values);
    const sycl::buffer<short> out(counts);
    generic::subtract_left(native(), generic::begin(x) + 1, generic::end(x));
    generic::histogram(native(), oneapi::dpl::begin(x), oneapi::dpl::end(x), 2, 0, 8,
                       oneapi::dpl::begin(out));
    EXPECT_TRUE(refuses("out: expected memory apart", [&] {
      generic::subtract_left_copy(native(), generic::begin(x), generic::end(x) - 1, generic::begin(x) + 1);
    }));
  }
  EXPECT_EQ(values, (std::vector{9, 1, 1, 2, 4}));
  EXPECT_EQ(counts, (std::vector<short>{3, 1}));

  const auto squares = oneapi::dpl::make_transform_iterator(oneapi::dpl::counting_iterator<int>(1),
                                                            [](int i) { return i * i; });
  const OnDevice odd(queue(), std::vector<int>(4));
  EXPECT_EQ(odd.read(generic::subtract_left_copy(native(), squares, squares + 4, odd.begin())),
            (std::vector{1, 3, 5, 7}));
}

/// Intel's GPUs have no atomics on host USM, so totals there are made in scratch and then copied.
TEST_F(Generic, TotalsInHostMemoryAreCountedElsewhere) {
  const Queue ours =
      sycl_queue({native().get_context(), native().get_device(), sycl::property::queue::in_order{}});
  const OnDevice x(ours, std::vector<float>(100000, 2.5));
  const ArrayView samples(x.begin(), {100000}, ours.device());
  const Axis axis = Axis::even(1000, 0, 1000);
  const auto release = [this](std::int64_t* memory) { sycl::free(memory, native()); };
  const std::unique_ptr<std::int64_t, decltype(release)> host(sycl::malloc_host<std::int64_t>(1000, native()),
                                                              release);
  const ArrayView counts(host.get(), {1000}, ours.device());
  histogram(ours, samples, axis, counts).wait();
  histogram(ours, samples, axis, counts, {.accumulate = true}).wait();
  std::vector<std::int64_t> expected(1000);
  expected[2] = 200000;
  EXPECT_EQ(std::vector(host.get(), host.get() + 1000), expected);

  const PreparedHistogram on_host(ours, {{samples, axis}}, counts);
  const PreparedHistogram on_device(ours, {{samples, axis}}, ours.allocate(DType::int64, {1000}));
  EXPECT_GE(on_host.scratch_bytes(), on_device.scratch_bytes() + 8000);
}

/// The conformance suite relies on this variable of Intel's CPU runtime to try each width.
TEST_F(Generic, TheRuntimeUsesTheSubGroupWidthItIsGiven) {
  const char* forced = std::getenv("CL_CONFIG_CPU_VECTORIZER_MODE");
  if (forced == nullptr) GTEST_SKIP() << "no width is forced";
  const OnDevice width(queue(), std::vector{0});
  int* const found = width.begin();
  const Event ran = native().parallel_for(sycl::nd_range<1>(64, 64), [=](sycl::nd_item<1> item) {
    if (item.get_global_id(0) == 0) *found = static_cast<int>(item.get_sub_group().get_max_local_range()[0]);
  });
  EXPECT_EQ(width.read(ran)[0], std::stoi(forced));
}

}  // namespace
}  // namespace ogive::test
