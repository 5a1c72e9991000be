#pragma once

// Lets a caller stop a long operation, as Python does on Ctrl-C. The operation calls check_interrupt() often,
// and before it writes any output.

namespace ogive::detail {

/// While it lives, operations on this thread call `poll` every so often. It stops them by throwing.
class Interruptible {
 public:
  using Poll = void (*)();

  explicit Interruptible(Poll poll);
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;
  ~Interruptible();

 private:
  Poll outer_;
};

bool interruptible();

/// Costs a reading of the clock.
void check_interrupt();

}  // namespace ogive::detail
