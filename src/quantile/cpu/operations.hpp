#pragma once

// The CPU back end's functions for the jobs of quantile/job.hpp.

#include "quantile/job.hpp"
#include "runtime/cpu/resources.hpp"

namespace ogive::cpu {

void pass_over_keys(const detail::KeyPassJob& job, const Resources& resources);
void select_keys(const detail::SelectJob& job, const Resources& resources);
void row_quantiles(const detail::RowQuantilesJob& job, const Resources& resources);

}  // namespace ogive::cpu
