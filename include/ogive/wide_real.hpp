#pragma once

#include <cstdint>
#include <type_traits>

namespace ogive {

#if !defined(_WIN32) && !defined(__APPLE__)

/// A real number that can be any float64 or any 64-bit integer, such as a timestamp.
using WideReal = long double;

#else

/// The same for Windows and macOS, where a long double may be only a double. It converts from any number and
/// to a long double, which may round it. Its exact value is nearest + rest.
struct WideReal {
  double nearest = 0;
  double rest = 0;

  constexpr WideReal() = default;

  template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  constexpr WideReal(T value) : nearest(static_cast<double>(value)) {
    if constexpr (std::is_integral_v<T>) {
      const auto last_digits = value % (std::int64_t{1} << 32);
      rest = (static_cast<double>(value - last_digits) - nearest) + static_cast<double>(last_digits);
    } else if (nearest - nearest == 0) {  // it is finite
      rest = static_cast<double>(value - nearest);
    }
  }

  constexpr operator long double() const { return static_cast<long double>(nearest) + rest; }
};

#endif

}  // namespace ogive
