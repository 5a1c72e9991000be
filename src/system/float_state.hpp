#pragma once

// Reads and writes a thread's floating-point state: its rounding, its traps and flags, and whether it flushes
// denormals to zero.

#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>

#include <cstdint>
#else
#include <cfenv>
#endif

namespace ogive::detail {

#if defined(__x86_64__) && defined(__MINGW32__)

/// MinGW computes `long double` in the x87 unit, which other Windows programs set to round to 53 bits.
struct FloatState {
  unsigned sse = _MM_MASK_MASK;
  std::uint16_t x87 = 0x037F;  ///< 64 bits, to nearest, no traps
};

inline FloatState float_state() {
  FloatState state{.sse = _mm_getcsr()};
  asm volatile("fnstcw %0" : "=m"(state.x87));
  return state;
}

inline void set_float_state(FloatState state) {
  _mm_setcsr(state.sse);
  asm volatile("fnclex; fldcw %0" : : "m"(state.x87) : "memory");  // a flag left set could trap later
}

inline void set_default_float_state() {
  set_float_state({});
}

#elif defined(__x86_64__) || defined(_M_X64)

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
