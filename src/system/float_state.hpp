#pragma once

// Reads and writes a thread's floating-point state: its rounding, its traps and flags, and whether it flushes
// denormals to zero.

#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
#else
#include <cfenv>
#endif

namespace ogive::detail {

#if defined(__x86_64__) || defined(_M_X64)

/// MXCSR alone: <cfenv> would also save the x87 unit, which takes twenty times as long.
using FloatState = unsigned;

inline FloatState float_state() {
  return _mm_getcsr();
}

inline void set_float_state(FloatState state) {
  _mm_setcsr(state);
}

inline void set_default_float_state() {
  _mm_setcsr(_MM_MASK_MASK);
}

#else

using FloatState = std::fenv_t;

inline FloatState float_state() {
  FloatState state{};
  std::fegetenv(&state);
  return state;
}

inline void set_float_state(const FloatState& state) {
  std::fesetenv(&state);
}

inline void set_default_float_state() {
  std::fesetenv(FE_DFL_ENV);
}

#endif

}  // namespace ogive::detail
