#pragma once

// The public names that need nvcc or hipcc. See core.cpp.

#include <cstddef>

#include "ogive/device_adjacent_difference.hpp"
#include "ogive/generic/cuda.hpp"
#include "public_names/generic.hpp"

namespace public_names {

template <class Stream, class Error, class DropIn = ogive::DeviceAdjacentDifference>
concept has_drop_in = requires(void* temp, std::size_t bytes, float* x, ogive::Difference op, Stream stream) {
  all<Error>(
      DropIn::SubtractLeftCopy(temp, bytes, x, x, 1),
      DropIn::SubtractLeftCopy(temp, bytes, x, x, 1, op, stream, true),
      DropIn::SubtractRightCopy(temp, bytes, x, x, 1),
      DropIn::SubtractRightCopy(temp, bytes, x, x, 1, op, stream, true),
      DropIn::SubtractLeft(temp, bytes, x, 1), DropIn::SubtractLeft(temp, bytes, x, 1, op, stream, true),
      DropIn::SubtractRight(temp, bytes, x, 1), DropIn::SubtractRight(temp, bytes, x, 1, op, stream, true));
  all<Error>(DropIn::SubtractLeftCopy(x, x, 1), DropIn::SubtractLeftCopy(x, x, 1, op, stream),
             DropIn::SubtractRightCopy(x, x, 1), DropIn::SubtractRightCopy(x, x, 1, op, stream),
             DropIn::SubtractLeft(x, 1), DropIn::SubtractLeft(x, 1, op, stream), DropIn::SubtractRight(x, 1),
             DropIn::SubtractRight(x, 1, op, stream));
};

static_assert(has_drop_in<ogive::DeviceAdjacentDifference::Stream, ogive::DeviceAdjacentDifference::Error>);

#ifdef __HIPCC__
static_assert(has_drop_in<hipStream_t, hipError_t> && has_generic_algorithms<hipStream_t> &&
              is_event<hipEvent_t>);
using Queues = decltype(all<ogive::Queue>(ogive::hip_queue(), ogive::hip_queue(hipStream_t{}, 0)));
#else
static_assert(has_drop_in<cudaStream_t, cudaError_t> && has_generic_algorithms<cudaStream_t> &&
              is_event<cudaEvent_t>);
using Queues = decltype(all<ogive::Queue>(ogive::cuda_queue(), ogive::cuda_queue(cudaStream_t{}, 0)));
#endif

}  // namespace public_names
