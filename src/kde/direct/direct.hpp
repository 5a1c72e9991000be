#pragma once

// The direct sum over all pairs of sample and query: these functions make the job, and cpu/ or gpu/ runs it.

#include <cstdint>

#include "kde/direct/job.hpp"
#include "kde/whitened_points.hpp"
#include "kde/workspace.hpp"
#include "ogive/detail/export.hpp"
#include "ogive/kernel.hpp"

namespace ogive::detail {

/// A job for a kernel with r = distance / width. It has no weights, and log_norm is 0.
KdeJob direct_job(const ArrayView& samples, const ArrayView& queries, const ArrayView& result, Kernel kernel,
                  Exact width);

ArrayView view_of(const Workspace& workspace, const WhitenedPoints& whitened);

/// The job that writes ln(sum(weight * f(r))) for whitened samples and queries, in float64.
KdeJob whitened_job(const Workspace& workspace, const WhitenedPoints& samples, const WhitenedPoints& queries,
                    Kernel kernel, const ArrayView& log_sums);

/// Which sums a method is to add to.
struct SumRequest {
  Kernel kernel;
  bool leave_one_out;                    ///< query i leaves out sample i
  const std::uint8_t* wanted = nullptr;  ///< null, or a mask: queries with a zero are skipped
};

/// For each query, adds sum(weight * f(r)) to the sum whose logarithm is in `log_sums`, in float64. Weights
/// may be zero.
OGIVE_INTERNAL_EXPORT void add_direct_sums(const Workspace& workspace, const WhitenedPoints& samples,
                                           const WhitenedPoints& queries, const SumRequest& request,
                                           double* log_sums);

}  // namespace ogive::detail
