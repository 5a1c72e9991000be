// Adjacent differences, beside CUB and a plain copy.

#include <cub/device/device_adjacent_difference.cuh>

#include "bench.cuh"

namespace bench {
namespace {

template <class T>
__device__ T element(std::int64_t i) {
  return static_cast<T>(mix(i) >> 40U);
}

template <class T>
__global__ void generate(T* x, std::int64_t n) {
  for (std::int64_t i = first_index(); i < n; i += grid_size()) x[i] = element<T>(i);
}

template <class T>
__global__ void find_wrong(const T* out, std::int64_t n, int* wrong) {
  for (std::int64_t i = first_index(); i < n; i += grid_size()) {
    if (out[i] != static_cast<T>(element<T>(i) - (i > 0 ? element<T>(i - 1) : T{0}))) *wrong = 1;
  }
}

__global__ void copy_all(const uint4* from, uint4* to, std::int64_t n) {
  for (std::int64_t i = first_index(); i < n; i += grid_size()) to[i] = from[i];
}

double speed(const std::function<void()>& enqueue) {
  return 2 * input_bytes / median_seconds(enqueue) * 1e-9;
}

template <class T>
void row(const Run& run, bool in_place) {
  const std::string name =
      "difference, " + std::string(ogive::name(ogive::dtype_of<T>)) + (in_place ? ", in place" : ", copy");
  if (!run.wants(name)) return;
  constexpr std::int64_t n = input_bytes / sizeof(T);
  const Buffer<T> x(run, n);
  const Buffer<T> other(run, n);
  const Buffer<T>& out = in_place ? x : other;
  const Buffer<int> wrong(run, std::vector{0});
  const auto subtract = [&] { ogive::adjacent_difference(run.queue, x.view, out.view); };
  generate<<<blocks, threads>>>(x.data(), n);
  subtract();
  find_wrong<<<blocks, threads>>>(out.data(), n, wrong.data());
  if (wrong.download()[0] != 0) throw std::runtime_error(name + ": wrong differences");
  const double ours = speed(subtract);

  std::size_t bytes = 0;
  const auto call = [&](void* scratch) {
    check(in_place
              ? cub::DeviceAdjacentDifference::SubtractLeft(scratch, bytes, x.data(), n)
              : cub::DeviceAdjacentDifference::SubtractLeftCopy(scratch, bytes, x.data(), out.data(), n));
  };
  call(nullptr);
  const Buffer<std::uint8_t> scratch(run, static_cast<std::int64_t>(bytes));
  const double theirs = speed([&] { call(scratch.data()); });
  const double limit = std::max(
      speed([&] { check(cudaMemcpyAsync(other.data(), x.data(), input_bytes, cudaMemcpyDefault)); }),
      speed([&] {
        copy_all<<<input_bytes / 16 / threads, threads>>>(
            reinterpret_cast<uint4*>(x.data()), reinterpret_cast<uint4*>(other.data()), input_bytes / 16);
      }));
  std::printf("| %s | %.0f | %.0f | %.0f | %.0f%% |\n", name.c_str(), ours, theirs, limit,
              100 * ours / limit);
}

}  // namespace

void difference_rows(const Run& run) {
  std::printf(
      "\n| Case (GB/s, read and written) | Ogive | CUB | Ceiling | Of ceiling |\n|---|---|---|---|---|\n");
  for (const bool in_place : {false, true}) {
    row<std::uint8_t>(run, in_place);
    row<std::int16_t>(run, in_place);
    row<float>(run, in_place);
    row<double>(run, in_place);
  }
}

}  // namespace bench
