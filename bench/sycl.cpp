// The SYCL table: the same call on Ogive and on oneDPL, on the default device.

#include <oneapi/dpl/algorithm>
#include <oneapi/dpl/execution>
// oneDPL's headers must come before the standard library's.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <functional>
#include <random>
#include <stdexcept>
#include <vector>

#include "ogive/generic/sycl.hpp"

namespace {

constexpr std::size_t size = std::size_t{1} << 25U;
constexpr float lo = -4;  // with these limits every edge is a float32, so both libraries have the same ones
constexpr float hi = 4;

/// Each call's median speed in millions of samples a second. They alternate, so that noise slows both alike.
std::array<double, 2> speeds(const std::array<std::function<void()>, 2>& calls) {
  constexpr std::size_t rounds = 15;
  std::array<std::array<double, rounds>, 2> times{};
  for (std::size_t i = 0; i < 2 * rounds; ++i) {
    const auto start = std::chrono::steady_clock::now();
    calls[i % 2]();
    times[i % 2][i / 2] = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  for (auto& own : times) std::ranges::sort(own);
  return {size / times[0][rounds / 2] * 1e-6, size / times[1][rounds / 2] * 1e-6};
}

/// `samples` is a copy of `on_host` in the device's own memory.
void row(sycl::queue& queue, const float* on_host, const float* samples, const char* data, int bins) {
  const ogive::ArrayView memory = ogive::sycl_queue(queue).allocate(ogive::DType::uint32, {bins});
  auto* counts = reinterpret_cast<std::uint32_t*>(memory.data());
  std::vector<std::uint32_t> expected(bins);
  for (std::size_t i = 0; i < size; ++i) {
    const double bin = std::floor(on_host[i] * (bins / double{hi - lo})) + bins / 2.0;
    if (bin >= 0 && bin < bins) ++expected[static_cast<std::size_t>(bin)];
  }
  const auto count = [&] {
    ogive::generic::histogram(queue, samples, samples + size, bins, lo, hi, counts).wait();
  };
  count();
  std::vector<std::uint32_t> found(bins);
  queue.copy(counts, found.data(), bins).wait();
  if (found != expected) throw std::runtime_error("wrong counts");
  const auto policy = oneapi::dpl::execution::make_device_policy(queue);
  const auto [ours, theirs] =
      speeds({count, [&] { oneapi::dpl::histogram(policy, samples, samples + size, bins, lo, hi, counts); }});
  std::printf("| %d, %s | %.0f | %.0f | %.1fx |\n", bins, data, ours, theirs, ours / theirs);
}

}  // namespace

int main() try {
  sycl::queue queue;
  std::printf("%s\n\n| Bins, data (millions a second) | Ogive | oneDPL | Ratio |\n|---|---|---|---|\n",
              queue.get_device().get_info<sycl::info::device::name>().c_str());
  std::vector<float> samples(size);
  const ogive::ArrayView memory = ogive::sycl_queue(queue).allocate(ogive::DType::float32, {size});
  auto* on_device = reinterpret_cast<float*>(memory.data());
  std::mt19937 random(0);
  for (const bool normal : {false, true}) {
    std::normal_distribution<float> bell;
    std::uniform_real_distribution<float> flat(lo, hi);
    for (float& x : samples) x = normal ? bell(random) : flat(random);
    queue.copy(samples.data(), on_device, size).wait();
    for (const int bins : {8, 256, 4096, 65536})
      row(queue, samples.data(), on_device, normal ? "normal" : "uniform", bins);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
