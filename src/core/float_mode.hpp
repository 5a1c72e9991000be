#pragma once

#if defined(__x86_64__)
#include <xmmintrin.h>
#else
#include <cfenv>
#endif

namespace ogive::detail {

/// A scope guard that gives this thread default IEEE arithmetic, whatever mode the caller set: denormals are
/// kept, rounding is to nearest and nothing traps. Every entry point opens one, and pool threads inherit it.
class IeeeMode {
 public:
  IeeeMode(const IeeeMode&) = delete;
  IeeeMode& operator=(const IeeeMode&) = delete;

#if defined(__x86_64__)  // <cfenv> would also save the x87 unit, which takes twenty times as long
  IeeeMode() { _mm_setcsr(_MM_MASK_MASK); }
  ~IeeeMode() { _mm_setcsr(saved_); }

 private:
  unsigned saved_ = _mm_getcsr();
#else
  IeeeMode() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~IeeeMode() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
#endif
};

}  // namespace ogive::detail
