#pragma once

#include <cstdint>
#include <vector>

#include "ogive/array_view.hpp"
#include "ogive/binary_op.hpp"
#include "ogive/detail/export.hpp"
#include "ogive/event.hpp"
#include "ogive/queue.hpp"

namespace ogive {

/// Which neighbour each element is combined with. left: out[i] = op(x[i], x[i-1]), and the first element is
/// copied. right: out[i] = op(x[i], x[i+1]), and the last element is copied.
enum class Side : std::uint8_t { left, right };

struct DifferenceOptions {
  Side side = Side::left;
  BinaryOp op = BinaryOp::subtract;
  Events after{};  ///< events to wait for before starting
};

/// Combines each element of the 1-D array `x` with the original value of its neighbour. `out` has the size
/// and dtype of `x`, and is either `x` itself or does not overlap it. Throws UnsupportedType for a wrong
/// dtype, and InvalidArgument for a wrong shape or device, or a read-only or overlapping `out`.
OGIVE_EXPORT Event adjacent_difference(const Queue& queue, const ArrayView& x, const ArrayView& out,
                                       const DifferenceOptions& options = {});

/// The same on the CPU, using every core. Blocks until the result is written.
OGIVE_EXPORT void adjacent_difference(const ArrayView& x, const ArrayView& out,
                                      const DifferenceOptions& options = {});

/// The dtypes that adjacent_difference accepts with `op`.
OGIVE_EXPORT std::vector<DType> adjacent_difference_dtypes(BinaryOp op = BinaryOp::subtract);

}  // namespace ogive
