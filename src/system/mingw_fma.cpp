// Replaces MinGW-w64's fma inside the core library. That one rounds more than once, so that about a fifth of
// its results are wrong in the last bit, and bin edges and exact products would differ from other systems'.

#include <windows.h>

#include <cmath>

/// Calls the fma of the Universal C Runtime, which is a part of Windows 10 and later.
extern "C" double fma(double a, double b, double c) {
  static const auto rounded_once = [] {
    const HMODULE runtime = LoadLibraryExW(L"ucrtbase.dll", nullptr, LOAD_LIBRARY_SEARCH_SYSTEM32);
    const auto untyped = reinterpret_cast<void (*)()>(GetProcAddress(runtime, "fma"));
    return reinterpret_cast<double (*)(double, double, double)>(untyped);
  }();
  return rounded_once(a, b, c);
}
