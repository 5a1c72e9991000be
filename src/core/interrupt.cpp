#include "core/interrupt.hpp"

#include <chrono>
#include <utility>

namespace ogive::detail {
namespace {

using Clock = std::chrono::steady_clock;

/// Long enough for polling to be cheap, although Python's poll may wait 5 ms for the GIL.
constexpr std::chrono::milliseconds poll_interval{100};

thread_local Interruptible::Poll current_poll = nullptr;
thread_local Clock::duration next_poll;  ///< since the clock's epoch

}  // namespace

Interruptible::Interruptible(Poll poll) : outer_(std::exchange(current_poll, poll)) {
  next_poll = Clock::now().time_since_epoch() + poll_interval;
}

Interruptible::~Interruptible() {
  current_poll = outer_;
}

bool interruptible() {
  return current_poll != nullptr;
}

void check_interrupt() {
  if (current_poll == nullptr || Clock::now().time_since_epoch() < next_poll) return;
  const Interruptible::Poll poll = current_poll;
  const Interruptible suspended(nullptr);  // a Python signal handler may call Ogive again
  poll();
}

}  // namespace ogive::detail
