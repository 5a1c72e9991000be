#pragma once

// The random parts of a problem.

#include <cstdint>
#include <vector>

#include "support/arrays.hpp"

namespace ogive::test {

struct Dice {
  Random random;

  /// Both ends are included.
  std::int64_t between(std::int64_t lo, std::int64_t hi);
  bool one_in(int n) { return between(1, n) == 1; }
  double real(double lo, double hi);
  /// Two to a power between these.
  double magnitude(double lowest, double highest);
  /// Mostly small.
  std::int64_t size(std::int64_t least, std::int64_t most);

  template <class T>
  T one_of(const std::vector<T>& choices) {
    return choices[random() % choices.size()];
  }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[random() % choices.size()];
  }

  /// Of 1 to 3 dimensions, and a few thousand elements at most.
  Shape shape();
  Placement placement();
  /// Rising values of any dtype, mostly from `lo` to `hi`. They may repeat or be infinite.
  Column edges(std::int64_t count, double lo, double hi);
  /// A mix of values between the edges, on them and one step from them, with ties, NaN and any bits at all.
  Column samples(DType dtype, std::int64_t count, const std::vector<long double>& edges);
};

}  // namespace ogive::test
