#pragma once

// The CUDA back end: link ogive::cuda.

#include <cuda_runtime_api.h>

#include "ogive/detail/export.hpp"
#include "ogive/ogive.hpp"

namespace ogive {

/// A queue that runs on `stream`, which belongs to `device`; -1 means the current one. While the stream is
/// being captured into a graph, operations throw DeviceError and leave the capture as it was.
OGIVE_EXPORT Queue cuda_queue(cudaStream_t stream = nullptr, int device = -1);

/// A cudaEvent_t converts to an Event and back. Neither conversion passes on ownership.
template <>
struct OGIVE_EXPORT detail::NativeEvent<cudaEvent_t> {
  static Event wrap(cudaEvent_t event);
  static cudaEvent_t unwrap(const Event& event);
};

}  // namespace ogive
