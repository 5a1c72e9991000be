#pragma once

#include "ogive/array_view.hpp"
#include "ogive/detail/export.hpp"
#include "ogive/event.hpp"
#include "ogive/queue.hpp"

namespace ogive {

struct DigitizeOptions {
  bool right = false;  ///< a sample on an edge belongs with the values below it, not above
  Events after{};
};

/// For each element of `x`, the number of `edges` that come before it, compared as real numbers. The edges
/// are a 1-D host array of any length that rises or falls throughout. NaN counts as greater than all of them.
/// `indices` is int64, with an element for each of `x` in C order.
OGIVE_EXPORT Event digitize(const Queue& queue, const ArrayView& x, const ArrayView& edges,
                            const ArrayView& indices, const DigitizeOptions& options = {});

}  // namespace ogive
