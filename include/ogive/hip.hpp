#pragma once

// The HIP back end: link ogive::hip.

#include <hip/hip_runtime_api.h>

#include "ogive/detail/export.hpp"
#include "ogive/ogive.hpp"

namespace ogive {

/// A queue that runs on `stream`, which belongs to `device`; -1 means the current one. While the stream is
/// being captured into a graph, operations throw DeviceError and leave the capture as it was.
OGIVE_EXPORT Queue hip_queue(hipStream_t stream = nullptr, int device = -1);

/// A hipEvent_t converts to an Event and back. Neither conversion passes on ownership.
template <>
struct OGIVE_EXPORT detail::NativeEvent<hipEvent_t> {
  static Event wrap(hipEvent_t event);
  static hipEvent_t unwrap(const Event& event);
};

}  // namespace ogive
