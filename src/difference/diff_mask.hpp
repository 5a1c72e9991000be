#pragma once

#include "ogive/detail/export.hpp"
#include "ogive/diff.hpp"

namespace ogive::detail {

/// From the bool masks of diff's inputs, that of its result: true where any of the n + 1 elements used is.
OGIVE_INTERNAL_EXPORT Event diff_mask(const Queue& queue, const ArrayView& a, const ArrayView& out,
                                      const DiffOptions& options = {});

}  // namespace ogive::detail
