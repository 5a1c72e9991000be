#pragma once

// What the CUDA benchmarks share: the row filter, timing, device buffers and random numbers.

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "ogive/cuda.hpp"

namespace bench {

inline constexpr std::int64_t input_bytes = std::int64_t{1} << 30;
inline constexpr int blocks = 4096;
inline constexpr int threads = 256;

struct Run {
  ogive::Queue queue;
  std::string filter;

  bool wants(const std::string& row) const { return row.find(filter) != std::string::npos; }
};

void histogram_rows(const Run& run);
void chart_rows(const Run& run);
void cell_rows(const Run& run);
void difference_rows(const Run& run);
void kde_rows(const Run& run);

inline void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

/// The median time that the device spends on what `enqueue` puts on the default stream.
double median_seconds(const std::function<void()>& enqueue, int repeats = 15);

template <class T>
struct Buffer {
  Buffer(const Run& run, std::int64_t size) : view(run.queue.allocate(ogive::dtype_of<T>, {size})) {}
  Buffer(const Run& run, const std::vector<T>& values) : Buffer(run, std::ssize(values)) {
    run.queue.copy(values, view).wait();
  }
  ~Buffer() { cudaDeviceSynchronize(); }

  T* data() const { return reinterpret_cast<T*>(view.data()); }
  std::vector<T> download() const {
    std::vector<T> values(view.size());
    check(cudaMemcpy(values.data(), data(), values.size() * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
  }

  ogive::ArrayView view;
};

__device__ inline std::int64_t first_index() {
  return blockIdx.x * std::int64_t{blockDim.x} + threadIdx.x;
}

__device__ inline std::int64_t grid_size() {
  return std::int64_t{gridDim.x} * blockDim.x;
}

/// SplitMix64's output function.
__device__ inline std::uint64_t mix(std::uint64_t x) {
  x *= 0x9E3779B97F4A7C15U;
  x = (x ^ (x >> 30U)) * 0xBF58476D1CE4E5B9U;
  x = (x ^ (x >> 27U)) * 0x94D049BB133111EBU;
  return x ^ (x >> 31U);
}

/// A uniform random number in (0, 1) that depends only on `seed`.
__device__ inline double uniform(std::uint64_t seed) {
  return (static_cast<double>(mix(seed) >> 11U) + 0.5) * 0x1p-53;
}

}  // namespace bench
