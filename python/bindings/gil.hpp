#pragma once

#include <nanobind/nanobind.h>

#include "system/thread_exit.hpp"

namespace ogive::python {

/// Calls `take`, which acquires the GIL. If a daemon thread does that while the interpreter exits, Python
/// ends it by unwinding its stack, which inside a destructor aborts the process. So the thread sleeps
/// instead.
template <class Take>
auto take_gil(Take take) {
  return detail::sleep_instead_of_unwinding(take);
}

class GilReleased {
 public:
  GilReleased() = default;
  GilReleased(const GilReleased&) = delete;
  GilReleased& operator=(const GilReleased&) = delete;
  ~GilReleased() {
    take_gil([this] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

class GilHeld {
 public:
  GilHeld() = default;
  GilHeld(const GilHeld&) = delete;
  GilHeld& operator=(const GilHeld&) = delete;
  ~GilHeld() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_ = take_gil(PyGILState_Ensure);
};

}  // namespace ogive::python
