#pragma once

#include <cstdint>
#include <vector>

#include "ogive/array_view.hpp"
#include "ogive/binary_op.hpp"
#include "ogive/detail/export.hpp"
#include "ogive/event.hpp"
#include "ogive/queue.hpp"

namespace ogive {

/// left: out[i] = op(x[i], x[i-1]), first element kept. right: out[i] = op(x[i], x[i+1]), last kept.
enum class Side : std::uint8_t { left, right };

struct DifferenceOptions {
  Side side = Side::left;
  BinaryOp op = BinaryOp::subtract;
  Events after{};
};

/// Combines each element of the 1-D array `x` with its neighbour's original value. `out` has the size and
/// dtype of `x`, and is either `x` itself or apart from it.
OGIVE_EXPORT Event adjacent_difference(const Queue& queue, const ArrayView& x, const ArrayView& out,
                                       const DifferenceOptions& options = {});

/// The same on every core of the CPU.
OGIVE_EXPORT void adjacent_difference(const ArrayView& x, const ArrayView& out,
                                      const DifferenceOptions& options = {});

OGIVE_EXPORT std::vector<DType> adjacent_difference_dtypes(BinaryOp op = BinaryOp::subtract);

}  // namespace ogive
