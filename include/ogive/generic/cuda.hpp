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
  /// From here on the stream itself keeps the order.
  Execution(OGIVE_RT(Stream_t) stream, const Events& after)
      : DeviceExecution(OGIVE_RT_QUEUE(stream), after), stream_(stream) {
    if (!after.empty()) retire(queue(), after, {});
  }

  template <class Make, class In, class Out>
  void launch(gpu::Grid grid, Make make, In in, Out out) {
    const auto error = gpu::launch(stream_, grid, make(in, out));
    if (error == OGIVE_RT(Success)) return;
    throw DeviceError(to_string(queue().device()) +
                      " failed while launching a kernel: " + OGIVE_RT(GetErrorString)(error));
  }

 private:
  OGIVE_RT(Stream_t) stream_;
};

}  // namespace ogive::generic
