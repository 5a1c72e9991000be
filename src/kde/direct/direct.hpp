#pragma once

#include <cstdint>

#include "kde/direct/job.hpp"
#include "kde/whitened_points.hpp"
#include "kde/workspace.hpp"
#include "ogive/kernel.hpp"

namespace ogive::detail {

/// The job for a kernel whose r is the distance over `width`, with no weights and log_norm 0.
KdeJob direct_job(const ArrayView& samples, const ArrayView& queries, const ArrayView& result, Kernel kernel,
                  long double width);

ArrayView view_of(const Workspace& workspace, const Cloud& cloud);

/// Sets log_sums[i] to ln of the sum of weight * f(r) over every sample but number excluded[i], in float64.
/// `excluded` may be null. There is at least one sample.
void direct_log_sums(const Workspace& workspace, const Cloud& samples, const Cloud& queries, Kernel kernel,
                     const std::int64_t* excluded, double* log_sums);

}  // namespace ogive::detail
