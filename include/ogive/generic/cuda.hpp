#pragma once

// The generic algorithms on a cudaStream_t or a hipStream_t of the current device: compile with nvcc or
// hipcc, and link ogive::cuda or ogive::hip.

#include <string>

#include "ogive/generic/algorithms.hpp"
#include "ogive/gpu/cuda_group.hpp"
#include OGIVE_RT_HEADER

namespace ogive::generic {

template <>
class detail::Execution<OGIVE_RT(Stream_t)> : public DeviceExecution<Execution<OGIVE_RT(Stream_t)>> {
 public:
  /// Makes the stream wait for `after`. The later steps need no events, since a stream runs them in order.
  Execution(OGIVE_RT(Stream_t) stream, const Events& after)
      : DeviceExecution(OGIVE_RT_QUEUE(stream), after), stream_(stream) {
    // Fails for the default stream during capture of a blocking stream, which a launch would invalidate.
    auto status = OGIVE_RT(StreamCaptureStatusNone);
    check(OGIVE_RT(StreamIsCapturing)(stream, &status), "checking for stream capture");
    if (!after.empty()) join_events(queue(), after, {});
  }

  template <class Make, class In, class Out>
  void launch(gpu::Grid grid, Make make, In in, Out out) {
    check(gpu::launch(stream_, grid, make(in, out)), "launching a kernel");
  }

 private:
  void check(OGIVE_RT(Error_t) error, const char* doing) const {
    if (error == OGIVE_RT(Success)) return;
    throw DeviceError(to_string(queue().device()) + " failed while " + doing + ": " +
                      OGIVE_RT(GetErrorString)(error));
  }

  OGIVE_RT(Stream_t) stream_;
};

}  // namespace ogive::generic
