#pragma once

// A KDE that needs planning is a series of stages on arrays in scratch. The series is written once, here on
// the host, for every back end. A stage is a plain struct of pointers and numbers, and most are also their
// own kernel, with
//   std::int64_t tasks() const;
//   template <class Math> void run(std::int64_t task) const;
// where Math has a Group's static functions. Every call waits for its end, so memory can go at any time.

#include <memory>
#include <span>
#include <vector>

#include "core/backend.hpp"
#include "core/interrupt.hpp"
#include "core/layout.hpp"
#include "ogive/detail/export.hpp"
#include "ogive/queue.hpp"

namespace ogive::detail {

/// An array in the memory of a queue.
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
  /// Waits for the events.
  Workspace(Queue queue, const Events& after);

  const Queue& queue() const { return queue_; }
  const Tuning& tuning() const { return backend_of(queue_).tuning; }
  /// Whether costs are those of a CPU, as they also are on a SYCL CPU device.
  bool like_cpu() const { return queue_.device() == Device{} || tuning().limits.is_cpu; }

  template <class T>
  Scratch<T> scratch(std::int64_t count) const {
    return {queue_, count};
  }

  template <class T>
  Scratch<T> upload(const std::vector<T>& values) const {
    Scratch<T> copy(queue_, std::ssize(values));
    move(values.data(), {}, copy.data(), queue_.device(), values.size() * sizeof(T));
    return copy;
  }

  template <class T>
  std::vector<T> download(const T* values, std::int64_t count) const {
    std::vector<T> copy(count);
    move(values, queue_.device(), copy.data(), {}, copy.size() * sizeof(T));
    return copy;
  }

  void clear(void* memory, std::size_t bytes) const;

  /// The array itself if it is on the queue's device, or else a copy that the view owns.
  ArrayView on_device(const ArrayView& array) const;
  /// Up to `most` rows of an array, at even steps, in C order on the host.
  ArrayView some_rows(const ArrayView& array, std::int64_t most) const;

  template <class Stage>
  void run(const Stage& stage) const {
    check_interrupt();
    backend_of(queue_).run(stage);
  }

 private:
  void move(const void* from, Device from_device, void* to, Device to_device, std::size_t bytes) const;

  Queue queue_;
};

}  // namespace ogive::detail
