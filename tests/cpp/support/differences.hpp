#pragma once

// Runs adjacent_difference and diff, and compares them bit for bit with differences taken one by one.

#include <gtest/gtest.h>

#include <cstdint>

#include "support/arrays.hpp"

namespace ogive::test {

/// Tries both sides, as a copy and in place.
testing::AssertionResult all_four_match(const Queue& queue, const Column& x, BinaryOp op = BinaryOp::subtract,
                                        Placement input = {}, Placement output = {});

/// A diff of random bits.
struct DiffProblem {
  DType dtype;
  Shape shape;
  int axis = 0;
  int n = 1;
  int prepended = 0;
  int appended = 0;
  Placement input{};
  Placement output{};
  std::uint64_t seed = 0;
};

/// A placed column as a C-order array.
ArrayView shaped(const Placed& placed, const Shape& shape);

/// Against joining the parts of each line along the axis, and taking its differences n times.
testing::AssertionResult matches(const Queue& queue, const DiffProblem& problem);

}  // namespace ogive::test
