#pragma once

#include <gtest/gtest.h>

#include <cstdint>

#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
#endif

namespace ogive::test {

/// Runs `call` as a program built with -ffast-math would, and checks that it leaves that mode alone.
template <class Call>
void with_denormals_flushed(Call call) {
#if defined(__x86_64__) || defined(_M_X64)
  constexpr unsigned flush = 0x8040;
  const auto control = [] { return _mm_getcsr(); };
  const auto set_control = [](unsigned bits) { _mm_setcsr(bits); };
#else
  constexpr std::uint64_t flush = 1U << 24U;
  const auto control = [] {
    std::uint64_t bits = 0;
    asm volatile("mrs %0, fpcr" : "=r"(bits));
    return bits;
  };
  const auto set_control = [](std::uint64_t bits) { asm volatile("msr fpcr, %0" : : "r"(bits) : "memory"); };
#endif
  const auto saved = control();
  set_control(saved | flush);
  call();
  EXPECT_EQ(control() & flush, flush);
  set_control(saved);
}

}  // namespace ogive::test
