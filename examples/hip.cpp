// Ports a hipCUB adjacent difference by changing only the include and the namespace, then bins its result.

#include <cinttypes>
#include <cstdio>
#include <ogive/device_adjacent_difference.hpp>
#include <ogive/hip.hpp>
#include <vector>

int main() try {
  const ogive::Queue gpu = ogive::hip_queue();
  const ogive::ArrayView gaps = gpu.allocate(ogive::DType::float32, {6});
  gpu.copy(std::vector<float>{0.5, 1.0, 2.5, 2.75, 4.5, 5.0}, gaps).wait();

  auto* values = reinterpret_cast<float*>(gaps.data());
  std::size_t bytes = 0;
  if (ogive::DeviceAdjacentDifference::SubtractLeft(nullptr, bytes, values, 6) != hipSuccess) return 1;
  const ogive::ArrayView temp = gpu.allocate(ogive::DType::uint8, {static_cast<std::int64_t>(bytes)});
  if (ogive::DeviceAdjacentDifference::SubtractLeft(temp.data(), bytes, values, 6) != hipSuccess) return 1;

  std::vector<std::int64_t> counts(2);
  ogive::histogram(gpu, gaps, ogive::Axis::even(2, 0.0, 2.0), counts).wait();
  std::printf("%" PRId64 " short gaps and %" PRId64 " long\n", counts[0], counts[1]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
