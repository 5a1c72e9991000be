#pragma once

#include "ogive/detail/services.hpp"
#include "ogive/queue.hpp"

namespace ogive::detail {

/// Runs operations on a queue in order: each waits for the event of the one before.
struct OrderedQueue {
  Queue queue;
  Event last{};

  bool on_cpu() const { return queue.device() == Device{}; }

  Events and_last(Events events) const {
    events.push_back(last);
    return events;
  }

  bool can_access(const ArrayView& array) const {
    return array.device() == queue.device() && detail::can_access(queue, array.data());
  }

  Event copy(const ArrayView& from, const ArrayView& to, const Events& after = {}) {
    return last = queue.copy(from, to, and_last(after));
  }

  /// A contiguous copy on the device.
  ArrayView duplicate(const ArrayView& array) {
    ArrayView result = queue.allocate(array.dtype(), array.shape());
    copy(array, result);
    return result;
  }

  /// A contiguous copy on the host. Blocks.
  ArrayView download(const ArrayView& array) {
    ArrayView result = cpu_queue().allocate(array.dtype(), array.shape());
    copy(array, result).wait();
    return result;
  }
};

}  // namespace ogive::detail
