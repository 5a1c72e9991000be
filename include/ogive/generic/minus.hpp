#pragma once

#include <type_traits>

#include "ogive/detail/portable.hpp"

namespace ogive {

/// The default functor of the adjacent differences: a - b, on the host or any device. Signed integers wrap.
struct Minus {
  template <class T>
  OGIVE_PORTABLE auto operator()(const T& a, const T& b) const {
    if constexpr (std::is_integral_v<T> && sizeof(T) >= sizeof(int)) {
      return static_cast<T>(static_cast<std::make_unsigned_t<T>>(a) -
                            static_cast<std::make_unsigned_t<T>>(b));
    } else {
      return a - b;
    }
  }
};

/// The name of this functor in hipCUB, and in CUB before 3.0.
using Difference = Minus;

}  // namespace ogive
