#pragma once

// Lets a caller stop a long operation, as Python does on Ctrl-C. The operation calls check_interrupt() often,
// and before it writes any output.

#include "ogive/detail/export.hpp"

namespace ogive::detail {

/// While it lives, operations on this thread call `poll` every so often. It stops them by throwing.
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

OGIVE_INTERNAL_EXPORT bool interruptible();

/// Costs a reading of the clock.
OGIVE_INTERNAL_EXPORT void check_interrupt();

}  // namespace ogive::detail
