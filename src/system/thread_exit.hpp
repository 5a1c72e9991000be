#pragma once

#include <version>  // defines __GLIBC__ and __GLIBCXX__ where they apply

#if defined(__GLIBC__) && defined(__GLIBCXX__)
#include <cxxabi.h>
#include <unistd.h>
#endif

namespace ogive::detail {

/// Returns `call()`. If that ends this thread by unwinding its stack, as glibc's pthread_exit does, the
/// thread sleeps for ever instead. Windows and macOS end a thread without unwinding.
template <class Call>
auto sleep_instead_of_unwinding(Call call) {
#if defined(__GLIBC__) && defined(__GLIBCXX__)
  try {
    return call();
  } catch (const abi::__forced_unwind&) {
    for (;;) pause();
  }
#else
  return call();
#endif
}

}  // namespace ogive::detail
