#pragma once

// The direct sum over all pairs of sample and query: these functions make the job, and cpu/ or gpu/ runs it.

#include <cstdint>

#include "kde/direct/job.hpp"
#include "kde/whitened_points.hpp"
#include "kde/workspace.hpp"
#include "ogive/kernel.hpp"

namespace ogive::detail {

/// A job for a kernel with r = distance / width. It has no weights, and log_norm is 0.
KdeJob direct_job(const ArrayView& samples, const ArrayView& queries, const ArrayView& result, Kernel kernel,
                  long double width);

ArrayView view_of(const Workspace& workspace, const WhitenedPoints& whitened);

/// Sets log_sums[i] to ln(sum(weight * f(r))) over every sample except number excluded[i], in float64.
/// `excluded` may be null. There must be at least one sample.
void direct_log_sums(const Workspace& workspace, const WhitenedPoints& samples, const WhitenedPoints& queries,
                     Kernel kernel, const std::int64_t* excluded, double* log_sums);

}  // namespace ogive::detail
