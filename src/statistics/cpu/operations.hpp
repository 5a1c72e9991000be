#pragma once

// The CPU back end's functions for the jobs of statistics/job.hpp.

#include "runtime/cpu/resources.hpp"
#include "statistics/job.hpp"

namespace ogive::cpu {

void find_extremes(const detail::ExtremesJob& job, const Resources& resources);
void evaluate(const detail::StatisticJob& job, const Resources& resources);

}  // namespace ogive::cpu
