#pragma once

#include <memory>
#include <utility>

#include "ogive/array_view.hpp"
#include "ogive/detail/export.hpp"
#include "ogive/device.hpp"
#include "ogive/event.hpp"

namespace ogive {

class Queue;

namespace detail {
class Backend;
inline Backend& backend_of(const Queue& queue);
}  // namespace detail

/// Where operations run: the CPU's threads, a CUDA or HIP stream, or a SYCL queue. Copies share one queue.
class OGIVE_EXPORT Queue {
 public:
  explicit Queue(std::shared_ptr<detail::Backend> backend) : backend_(std::move(backend)) {}

  Device device() const;

  /// Allocates an uninitialised C-order array on this queue's device, which is freed with the last view of
  /// it. Throws OutOfDeviceMemory, or std::bad_alloc on the CPU.
  ArrayView allocate(DType dtype, const Shape& shape) const;

  /// Copies `from` to `to` in C order, after the events in `after`. Each may be on the host or this queue's
  /// device. Throws InvalidArgument if their dtypes or sizes differ, they overlap, or `to` is read-only.
  Event copy(const ArrayView& from, const ArrayView& to, const Events& after = {}) const;

 private:
  friend detail::Backend& detail::backend_of(const Queue& queue);

  std::shared_ptr<detail::Backend> backend_;
};

inline detail::Backend& detail::backend_of(const Queue& queue) {
  return *queue.backend_;
}

/// A queue that runs each operation on up to `threads` threads (0: every core) and blocks until it is done.
/// Throws InvalidArgument unless 0 <= threads <= 4096.
OGIVE_EXPORT Queue cpu_queue(int threads = 0);

/// A queue on one of devices(). Loads its back end on first use, and throws DeviceError if the device is
/// missing. `native` is a cudaStream_t, a hipStream_t or a sycl::queue*; null means the device's default.
OGIVE_EXPORT Queue open_queue(Device device, void* native = nullptr);

}  // namespace ogive
