#pragma once

// Lets a caller stop a long operation, as Python does on Ctrl-C. The operation calls check_interrupt()
// regularly, and before it writes any output. On a GPU, `wait_for` in runtime/gpu/submission.cpp does so.

#include "ogive/detail/export.hpp"

namespace ogive::detail {

/// A scope guard that installs `poll` for this thread. The poll stops an operation by throwing.
class OGIVE_INTERNAL_EXPORT Interruptible {
 public:
  using Poll = void (*)();

  explicit Interruptible(Poll poll);
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;
  ~Interruptible();

 private:
  Poll outer_;
};

/// Whether this thread has a poll installed.
OGIVE_INTERNAL_EXPORT bool interruptible();

/// Calls this thread's poll, if there is one, at most every 100 ms. Other calls only read the clock.
OGIVE_INTERNAL_EXPORT void check_interrupt();

}  // namespace ogive::detail
