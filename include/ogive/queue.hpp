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

/// Where work runs. Copies refer to the same queue.
class OGIVE_EXPORT Queue {
 public:
  explicit Queue(std::shared_ptr<detail::Backend> backend) : backend_(std::move(backend)) {}

  Device device() const;

  /// An uninitialised C-order array on this queue's device, which the view and its copies own.
  ArrayView allocate(DType dtype, const Shape& shape) const;

  /// Copies the elements of `from` to `to`. Each may lie on the host or on this queue's device.
  Event copy(const ArrayView& from, const ArrayView& to, const Events& after = {}) const;

 private:
  friend detail::Backend& detail::backend_of(const Queue& queue);

  std::shared_ptr<detail::Backend> backend_;
};

inline detail::Backend& detail::backend_of(const Queue& queue) {
  return *queue.backend_;
}

/// Runs on up to `threads` threads, and returns when the work is done. 0 means every core.
OGIVE_EXPORT Queue cpu_queue(int threads = 0);

/// A queue on any device in devices(), whose back end is loaded on first use. `native` is a cudaStream_t,
/// a hipStream_t or a pointer to a sycl::queue; null gives the device's default.
OGIVE_EXPORT Queue open_queue(Device device, void* native = nullptr);

}  // namespace ogive
