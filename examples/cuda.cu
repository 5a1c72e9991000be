// Computes the gaps between event times, then their histogram, on one CUDA stream.

#include <cinttypes>
#include <cstdio>
#include <ogive/cuda.hpp>
#include <vector>

int main() try {
  const ogive::Queue gpu = ogive::cuda_queue(cudaStreamPerThread);
  const std::vector<float> times{0.5, 1.0, 2.5, 2.75, 4.5, 5.0};
  const ogive::ArrayView gaps = gpu.allocate(ogive::DType::float32, {6});
  std::vector<std::int64_t> counts(2);
  ogive::adjacent_difference(gpu, times, gaps);
  ogive::histogram(gpu, gaps, ogive::Axis::even(2, 0.0, 2.0), counts).wait();
  std::printf("%" PRId64 " short gaps and %" PRId64 " long\n", counts[0], counts[1]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
