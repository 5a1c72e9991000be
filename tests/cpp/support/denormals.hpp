#pragma once

#include <gtest/gtest.h>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace ogive::test {

/// Runs `call` as a program built with -ffast-math would, and checks that it leaves that mode alone.
template <class Call>
void with_denormals_flushed(Call call) {
#if defined(__x86_64__)
  constexpr unsigned flush = 0x8040;
  const unsigned saved = _mm_getcsr();
  _mm_setcsr(saved | flush);
  call();
  EXPECT_EQ(_mm_getcsr() & flush, flush);
  _mm_setcsr(saved);
#else
  constexpr unsigned flush = 1U << 24U;
  const unsigned saved = __builtin_aarch64_get_fpcr();
  __builtin_aarch64_set_fpcr(saved | flush);
  call();
  EXPECT_EQ(__builtin_aarch64_get_fpcr() & flush, flush);
  __builtin_aarch64_set_fpcr(saved);
#endif
}

}  // namespace ogive::test
