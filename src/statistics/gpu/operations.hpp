#pragma once

// The GPU back ends' functions for the jobs of statistics/job.hpp.

#include "runtime/gpu/submission.hpp"
#include "statistics/job.hpp"

namespace ogive::gpu {

void find_extremes(Submission& submission, const detail::ExtremesJob& job);
void evaluate(Submission& submission, const detail::StatisticJob& job);

}  // namespace ogive::gpu
