#pragma once

// The jobs that adjacent_difference and diff pass to a back end.

#include <span>

#include "ogive/adjacent_difference.hpp"

namespace ogive::detail {

struct DifferenceJob {
  const ArrayView& x;
  const ArrayView& out;
  Side side;
  BinaryOp op;
  bool in_place;
};

/// A first or second difference, element by element. With terms a and b, out = op(b, a). With a third term c,
/// out = op(op(c, b), op(b, a)). All have one shape and one real dtype.
struct SubtractJob {
  static constexpr int max_order = 2;

  std::span<const ArrayView> terms;
  const ArrayView& out;
  BinaryOp op;  ///< subtract; for bool, bitwise_xor or maximum
};

}  // namespace ogive::detail
