#pragma once

#include <cstdint>

#include "kde/whitened_points.hpp"
#include "kde/workspace.hpp"
#include "ogive/detail/export.hpp"
#include "ogive/kernel.hpp"

namespace ogive::detail {

struct TreeSumOptions {
  Kernel kernel;
  /// The error in what is added is at most this times the greater of `floor` and the query's final sum.
  double tolerance;
  double floor;
  bool leave_one_out;          ///< query i leaves out sample i
  const std::uint8_t* wanted;  ///< null, or a mask: queries with a zero are skipped
};

/// For each query, adds sum(weight * f(r)) to the sum whose logarithm is in `log_sums`. Uses a k-d tree or
/// the direct sum, whichever is predicted to be faster. Weights may be zero.
OGIVE_INTERNAL_EXPORT void add_tree_sums(const Workspace& workspace, const WhitenedPoints& samples,
                                         const WhitenedPoints& queries, const TreeSumOptions& options,
                                         double* log_sums);

}  // namespace ogive::detail
