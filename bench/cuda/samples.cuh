#pragma once

// What the histogram rows share: their samples, a binary search to check the counts, and the read ceiling.

#include "bench.cuh"

namespace bench {

enum Data : std::uint8_t { uniform_data, normal_data, constant_data, sorted_data, on_edge_data, data_kinds };

template <class T>
__global__ void generate(T* samples, std::int64_t n, Data data, const double* edges, int bins,
                         std::uint64_t seed = 0) {
  for (std::int64_t i = first_index(); i < n; i += grid_size()) {
    double u = uniform(i + seed);
    if (data == normal_data) u = fmin(fmax(0.5 + normcdfinv(u) / 8, 0.0), 0.999);
    if (data == constant_data) u = 0.37;
    if (data == sorted_data) u = static_cast<double>(i) / static_cast<double>(n);
    samples[i] = static_cast<T>(data == on_edge_data ? edges[mix(i + seed) % bins]
                                                     : edges[0] + u * (edges[bins] - edges[0]));
  }
}

/// The bin of `x` by binary search, or -1 if it is outside the edges.
__device__ inline int search(double x, const double* edges, int bins) {
  if (x < edges[0] || x > edges[bins]) return -1;
  int bin = 0;
  for (int step = 1 << 27; step > 0; step /= 2) bin += bin + step < bins && edges[bin + step] <= x ? step : 0;
  return bin;
}

/// Adds 1 to a cell with a warp-aggregated atomic, which keeps constant data fast.
__device__ inline void count_one(std::int64_t* counts, std::int64_t cell) {
  const unsigned peers = __match_any_sync(__activemask(), cell);
  if (threadIdx.x % 32 == __ffs(peers) - 1)
    atomicAdd(reinterpret_cast<unsigned long long*>(counts + cell), __popc(peers));
}

template <class Word>
__global__ void read_all(const Word* words, std::int64_t n, unsigned* sink) {
  unsigned folded = 0;
#pragma unroll 4
  for (std::int64_t i = first_index(); i < n; i += grid_size()) {
    const Word word = words[i];
    folded ^= word.x ^ word.y ^ word.z ^ word.w;
  }
  if (folded == 0x12345678U) *sink = folded;
}

inline double speed(double seconds) {
  return input_bytes / seconds * 1e-9;
}

/// The speed of a kernel that only reads the samples, in GB/s, at the best of three grid sizes.
template <class T>
double ceiling(const Run& run, const Buffer<T>& samples) {
  const Buffer<unsigned> sink(run, 1);
  double best = 0;
  for (const int grid : {1056, 4224, 16384}) {
    best = std::max(best, speed(median_seconds([&] {
                      read_all<<<grid, threads>>>(reinterpret_cast<const uint4*>(samples.data()),
                                                  input_bytes / 16, sink.data());
                    })));
  }
  return best;
}

}  // namespace bench
