#pragma once

// The HIP back end: link ogive::hip.

#include <hip/hip_runtime_api.h>

#include "ogive/detail/export.hpp"
#include "ogive/ogive.hpp"

namespace ogive {

/// A queue that runs on `stream` of GPU number `device` (-1: the current GPU). Throws DeviceError if there is
/// no such GPU. During graph capture, operations throw DeviceError and leave the capture valid.
OGIVE_EXPORT Queue hip_queue(hipStream_t stream = nullptr, int device = -1);

/// Converts between hipEvent_t and Event. Neither conversion transfers ownership.
template <>
struct OGIVE_EXPORT detail::NativeEvent<hipEvent_t> {
  static Event wrap(hipEvent_t event);
  static hipEvent_t unwrap(const Event& event);
};

}  // namespace ogive
