#if !defined(_WIN32)
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <latch>
#include <semaphore>
#include <span>
#include <thread>

#include "runtime/thread_pool.hpp"
#include "support/backends.hpp"

namespace ogive::test {
namespace {

TEST(ArrayView, IsBuiltFromVectorsAndSpansWithTheirConstness) {
  std::vector<std::int16_t> values{1, 2, 3};
  const ArrayView view = values;
  EXPECT_EQ(view.dtype(), DType::int16);
  EXPECT_EQ(view.shape(), Shape{3});
  EXPECT_EQ(view.strides(), Shape{2});
  EXPECT_TRUE(view.writable());
  EXPECT_FALSE(ArrayView(std::span<const std::int16_t>(values)).writable());
  EXPECT_FALSE(ArrayView(std::as_const(values)).writable());
}

TEST(ArrayView, RefusesShapesThatCannotBe) {
  const float x = 0;
  EXPECT_TRUE(refuses("shape: expected no negative length", [&] { ArrayView(&x, {-1}); }));
  EXPECT_TRUE(
      refuses("shape: expected an array of fewer than 2^63", [&] { ArrayView(&x, {INT32_MAX, INT32_MAX}); }));
  EXPECT_TRUE(refuses("shape: expected an array of fewer than 2^63",
                      [&] { cpu_queue().allocate(DType::int64, {INT64_MAX}); }));
  EXPECT_TRUE(refuses("strides: expected one for each",
                      [&] { ArrayView(&x, DType::float32, {1, 1}, {.strides = {4}}); }));
  EXPECT_TRUE(refuses("data: expected a pointer", [&] { ArrayView(nullptr, DType::float32, {1}); }));
  EXPECT_TRUE(refuses("rows: expected rows within", [&] { ArrayView(&x, {1}).rows(1, 1); }));
}

TEST(DispatchTable, CanBeQueriedAndListsWhatItSupports) {
  const DispatchTable<int> table{{{DType::float32, DType::int8}, 1}, {{DType::float64}, 2}};
  EXPECT_EQ(table.at(DType::float64, "x"), 2);
  EXPECT_TRUE(table.supports(DType::int8));
  EXPECT_FALSE(table.supports(DType::boolean));
  EXPECT_EQ(error_of<UnsupportedType>([&] { table.at(DType::uint8, "x"); }),
            "x: expected one of the dtypes int8, float32, float64; found uint8");
}

TEST(Device, NamesRoundTripAndBadOnesAreRefused) {
  for (const std::string text : {"cpu", "cuda:0", "sycl:2", "hip:11"})
    EXPECT_EQ(to_string(parse_device(text)), text);
  EXPECT_EQ(to_string(parse_device("cuda")), "cuda:0");
  for (const char* text : {"", "gpu", "cuda:", "cuda:-1", "cuda:1x", "cpu:1", "cuda:99999999999"}) {
    EXPECT_TRUE(refuses("device: expected 'cpu'", [&] { parse_device(text); })) << text;
  }
}

TEST(Device, AMissingOneIsAnErrorAndNeverTheCpu) {
  EXPECT_EQ(devices().front(), Device{});
  for (const DeviceKind kind : {DeviceKind::cuda, DeviceKind::sycl, DeviceKind::hip}) {
    EXPECT_TRUE(
        refuses<DeviceError>("device: no device " + to_string({kind, 99}), [&] { open_queue({kind, 99}); }));
  }
}

TEST(CpuShortcuts, GiveOwningResults) {
  std::vector<float> x{0.5F, 1.5F, 1.5F};
  EXPECT_EQ(histogram(x, Axis::even(2, 0, 2)), (std::vector<std::int64_t>{1, 2}));
  EXPECT_NEAR(kde(std::vector{0.0}, std::vector{1.0}, {.bandwidth = 1}).at(0), 0.24197072451914337, 1e-13);
  adjacent_difference(x, x);
  EXPECT_EQ(x, (std::vector{0.5F, 1.0F, 0.0F}));
}

TEST(ThreadPool, ATaskThatThrowsStopsTheOthers) {
  const auto spin_or_throw = [](std::int64_t task, int) {
    if (task == 0) throw std::length_error("the first");
    for (;;) cpu::stop_if_asked();
  };
  EXPECT_THROW(cpu::parallel_for(100, 4, spin_or_throw), std::length_error);
}

#if !defined(_WIN32)  // which has no fork

TEST(ThreadPool, WorksInAForkedChild) {
  const std::vector<float> x(1U << 20U, 0.5F);
  const auto counts_all = [&] {
    std::vector<std::int64_t> counts(1);
    histogram(cpu_queue(4), x, Axis::even(1, 0, 1), counts);
    return counts[0] == std::ssize(x);
  };
  ASSERT_TRUE(counts_all());
  const pid_t child = fork();
  if (child == 0) _exit(counts_all() ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Histogram, InUseAtAForkIsRefusedInTheChildRatherThanLocked) {
  /// A fill waits for this event while it holds the histogram's lock.
  struct Gate : detail::EventState {
    bool ready() override { return false; }
    void wait() override {
      reached.release();
      open.wait();
    }
    std::counting_semaphore<> reached{0};
    std::latch open{1};
  };
  const auto gate = std::make_shared<Gate>();
  const std::vector<float> x{0.5F};
  Histogram busy({Axis::even(1, 0, 1)});
  Histogram idle = busy;
  std::thread filler([&] { busy.fill(x, {.after = {Event(std::shared_ptr<detail::EventState>(gate))}}); });
  gate->reached.acquire();
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    idle.fill(x);
    const bool refused = refuses("histogram: expected one that was idle", [&] { busy.values(); });
    _exit(refused && idle.values() == std::vector{1.0} ? 0 : 1);
  }
  gate->open.count_down();
  filler.join();
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(busy.values(), std::vector{1.0});
}

#endif

}  // namespace
}  // namespace ogive::test
