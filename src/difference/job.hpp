#pragma once

// The jobs that adjacent_difference and diff pass to a back end.

#include "ogive/adjacent_difference.hpp"

namespace ogive::detail {

struct DifferenceJob {
  const ArrayView& x;
  const ArrayView& out;
  Side side;
  BinaryOp op;
  bool in_place;
};

/// out = op(later, earlier), element by element. The three have one shape and one real dtype.
struct SubtractJob {
  const ArrayView& later;
  const ArrayView& earlier;
  const ArrayView& out;
  BinaryOp op;  ///< subtract; for bool, bitwise_xor or maximum
};

}  // namespace ogive::detail
