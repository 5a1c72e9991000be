#pragma once

#include <atomic>
#include <mutex>

#include "core/text.hpp"
#include "system/system.hpp"

namespace ogive::detail {

#if defined(_WIN32)

/// Windows has no forks, and there GCC 12's std::atomic::wait can miss its notification.
using ForkAwareMutex = std::mutex;

#else

/// The lock of a Histogram or a Profile. A forked child has none of its parent's other threads, so a lock
/// that one of them held is never released in the child, where the cells may hold half of a fill. There
/// lock() throws.
class ForkAwareMutex {
 public:
  void lock() {
    const int self = process_generation();
    for (int holder = free; !holder_.compare_exchange_strong(holder, self); holder = free) {
      if (holder != self) {
        refuse("histogram", "one that was idle when the process forked", "one that another thread was using");
      }
      holder_.wait(holder);
    }
  }

  void unlock() {
    holder_ = free;
    holder_.notify_one();
  }

 private:
  static constexpr int free = 0;

  /// 1 in the first process, 2 in its children, and so on.
  static int process_generation() {
    static int generation = [] {
      call_in_forked_children([] { ++generation; });
      return 1;
    }();
    return generation;
  }

  std::atomic<int> holder_ = free;  ///< the generation of the process whose thread holds the lock
};

#endif

}  // namespace ogive::detail
