// Compiled as C++17, and with no library, as code written for CUB may be.

#include "ogive/device_adjacent_difference.hpp"

cudaError_t subtract_in_place(void* temp, std::size_t& bytes, float* values, int n) {
  return ogive::DeviceAdjacentDifference::SubtractLeft(temp, bytes, values, n, ogive::Difference{});
}

cudaError_t subtract_in_environment(float* values, std::size_t n, cudaStream_t stream) {
  return ogive::DeviceAdjacentDifference::SubtractLeft(values, n, ogive::Difference{}, stream);
}
