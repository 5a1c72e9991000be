#pragma once

#include <cstdint>

#include "kde/whitened_points.hpp"
#include "kde/workspace.hpp"
#include "ogive/detail/export.hpp"
#include "ogive/kernel.hpp"

namespace ogive::detail {

struct NearbyOptions {
  Kernel kernel;
  /// What a query gains is off by at most this times the greater of `floor` and its whole sum afterwards.
  double tolerance;
  double floor;
  bool leave_one_out;          ///< query i leaves out sample i
  const std::uint8_t* wanted;  ///< null, or zero for each query that is to be left as it is
};

/// Adds the sum of weight * f(r) over the samples to the sum whose logarithm is in `log_sums`, for each
/// query. It skips far samples by a tree, or sums directly, whichever is predicted to cost less. Weights may
/// be zero.
OGIVE_INTERNAL_EXPORT void add_nearby(const Workspace& workspace, const Cloud& samples, const Cloud& queries,
                                      const NearbyOptions& options, double* log_sums);

}  // namespace ogive::detail
