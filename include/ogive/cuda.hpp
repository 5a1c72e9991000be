#pragma once

// The CUDA back end: link ogive::cuda.

#include <cuda_runtime_api.h>

#include "ogive/detail/export.hpp"
#include "ogive/ogive.hpp"

namespace ogive {

/// A queue that runs on `stream` of GPU number `device` (-1: the current GPU). Throws DeviceError if there is
/// no such GPU. During graph capture, operations throw DeviceError and leave the capture valid.
OGIVE_EXPORT Queue cuda_queue(cudaStream_t stream = nullptr, int device = -1);

/// Converts between cudaEvent_t and Event. Neither conversion transfers ownership.
template <>
struct OGIVE_EXPORT detail::NativeEvent<cudaEvent_t> {
  static Event wrap(cudaEvent_t event);
  static cudaEvent_t unwrap(const Event& event);
};

}  // namespace ogive
