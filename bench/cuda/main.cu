// Prints the GPU tables of docs/benchmarks.md. An argument name=value sets a field of Tuning. Any other keeps
// only the rows whose name contains it, except "chart", which prints the figures for bench/chart.py instead.

#include <map>

#include "bench.cuh"
#include "core/backend.hpp"

namespace bench {
namespace {

/// Keeps the device busy while the host enqueues, so that the events measure device time only.
__global__ void idle(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

void apply(const std::string& argument, Run& run) {
  ogive::detail::Tuning& tuning = ogive::detail::backend_of(run.queue).tuning;
  const std::map<std::string, std::uint32_t*> values{
      {"count_group_size", &tuning.count_group_size}, {"counter_copy_bytes", &tuning.counter_copy_bytes},
      {"partition_bytes", &tuning.partition_bytes},   {"sort_group_size", &tuning.sort_group_size},
      {"kde_shared_bytes", &tuning.kde_shared_bytes}, {"kde_groups_per_unit", &tuning.kde_groups_per_unit}};
  const std::size_t equals = argument.find('=');
  if (const auto value = values.find(argument.substr(0, equals)); value != values.end()) {
    *value->second = std::stoul(argument.substr(equals + 1));
  } else {
    run.filter = argument;
  }
}

}  // namespace

double median_seconds(const std::function<void()>& enqueue, int repeats) {
  cudaEvent_t start = nullptr;
  cudaEvent_t stop = nullptr;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&stop));
  std::vector<float> times(repeats);
  enqueue();
  for (float& time : times) {
    idle<<<1, 1>>>(200'000);
    check(cudaEventRecord(start));
    enqueue();
    check(cudaEventRecord(stop));
    check(cudaEventSynchronize(stop));
    check(cudaEventElapsedTime(&time, start, stop));
  }
  check(cudaGetLastError());
  check(cudaEventDestroy(start));
  check(cudaEventDestroy(stop));
  std::ranges::sort(times);
  return times[times.size() / 2] * 1e-3;
}

}  // namespace bench

int main(int argc, char** argv) try {
  bench::Run run{ogive::cuda_queue(), ""};
  for (int i = 1; i < argc; ++i) bench::apply(argv[i], run);
  cudaDeviceProp device{};
  bench::check(cudaGetDeviceProperties(&device, 0));
  std::printf("%s\n", device.name);
  if (run.filter == "chart") {
    bench::chart_rows(run);
    return 0;
  }
  bench::histogram_rows(run);
  bench::cell_rows(run);
  bench::difference_rows(run);
  bench::kde_rows(run);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
