#pragma once

// The GPU back ends' functions for the jobs of quantile/job.hpp.

#include "quantile/job.hpp"
#include "runtime/gpu/submission.hpp"

namespace ogive::gpu {

void pass_over_keys(Submission& submission, const detail::KeyPassJob& job);
void select_keys(Submission& submission, const detail::SelectJob& job);
void row_quantiles(Submission& submission, const detail::RowQuantilesJob& job);
/// For row_quantiles, if the rows are too long for a work-group each.
void select_by_digits(Submission& submission, const detail::RowQuantilesJob& job);

}  // namespace ogive::gpu
