#pragma once

#include "ogive/array_view.hpp"
#include "ogive/detail/export.hpp"
#include "ogive/event.hpp"
#include "ogive/queue.hpp"

namespace ogive {

struct DigitizeOptions {
  bool right = false;  ///< a sample equal to an edge goes with the smaller values, as in NumPy
  Events after{};
};

/// NumPy's digitize: for each element of `x`, the number of `edges` that come before it, compared as real
/// numbers. `edges` is a monotonic 1-D host array of any length. NaN counts as greater than every edge.
/// `indices` is int64, with one element for each element of `x`, in C order.
OGIVE_EXPORT Event digitize(const Queue& queue, const ArrayView& x, const ArrayView& edges,
                            const ArrayView& indices, const DigitizeOptions& options = {});

}  // namespace ogive
