#pragma once

// Scratch memory and stages. A KDE that needs planning is a series of stages on scratch arrays, written once
// on the host for every back end. A stage is a plain struct of pointers and numbers. Most stages also define
// their own kernel, which a back end calls once for each task:
//   std::int64_t tasks() const;
//   template <class Math> void run(std::int64_t task) const;
// Math supplies exp, log and the like. Every Workspace call is synchronous, so scratch can be freed by scope.

#include <memory>
#include <span>
#include <vector>

#include "core/backend.hpp"
#include "core/interrupt.hpp"
#include "core/layout.hpp"
#include "ogive/detail/export.hpp"
#include "ogive/queue.hpp"

namespace ogive::detail {

/// An uninitialised array on a queue's device. Copies share the memory.
template <class T>
class Scratch {
 public:
  Scratch() = default;
  Scratch(const Queue& queue, std::int64_t count)
      : memory_(backend_of(queue).allocate(std::max<std::int64_t>(count, 1) * sizeof(T))),
        count_(count),
        device_(queue.device()) {}

  T* data() const { return static_cast<T*>(memory_.get()); }
  std::int64_t size() const { return count_; }
  ArrayView view() const { return ArrayView(data(), {count_}, device_); }

 private:
  std::shared_ptr<void> memory_;
  std::int64_t count_ = 0;
  Device device_;
};

class OGIVE_INTERNAL_EXPORT Workspace {
 public:
  /// Waits for the events in `after`. Refuses a device without float64.
  Workspace(Queue queue, const Events& after);

  const Queue& queue() const { return queue_; }
  const Tuning& tuning() const { return backend_of(queue_).tuning; }
  /// Whether to plan with a CPU's costs: true for the CPU back end and for a SYCL CPU device.
  bool like_cpu() const { return queue_.device() == Device{} || tuning().limits.is_cpu; }
  /// The float64 multiplications that one stage may take: well under a second's, so that an interrupt is
  /// heard.
  std::int64_t terms_per_stage() const {
    return std::int64_t{tuning().limits.compute_units} * tuning().launch_terms / 32;
  }

  template <class T>
  Scratch<T> scratch(std::int64_t count) const {
    return {queue_, count};
  }

  template <class T>
  Scratch<T> upload(const std::vector<T>& values) const {
    Scratch<T> copy(queue_, std::ssize(values));
    transfer(values.data(), {}, copy.data(), queue_.device(), values.size() * sizeof(T));
    return copy;
  }

  template <class T>
  std::vector<T> download(const T* values, std::int64_t count) const {
    std::vector<T> copy(count);
    transfer(values, queue_.device(), copy.data(), {}, copy.size() * sizeof(T));
    return copy;
  }

  void clear(void* memory, std::size_t bytes) const;

  /// The array itself if it is on the queue's device, or else a copy that the view owns.
  ArrayView on_device(const ArrayView& array) const;
  /// Copies up to `most` evenly spaced rows of an array to the host, in C order.
  ArrayView subsample_rows(const ArrayView& array, std::int64_t most) const;

  template <class Stage>
  void run(const Stage& stage) const {
    check_interrupt();
    backend_of(queue_).run(stage);
  }

 private:
  void transfer(const void* from, Device from_device, void* to, Device to_device, std::size_t bytes) const;

  Queue queue_;
};

}  // namespace ogive::detail
