#pragma once

#include "ogive/detail/export.hpp"
#include "ogive/diff.hpp"

namespace ogive::detail {

/// Computes the mask of diff's result from the bool masks of its inputs: true if any of the n + 1 inputs is.
OGIVE_INTERNAL_EXPORT Event diff_mask(const Queue& queue, const ArrayView& a, const ArrayView& out,
                                      const DiffOptions& options = {});

}  // namespace ogive::detail
