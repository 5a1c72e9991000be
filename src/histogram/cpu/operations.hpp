#pragma once

// The CPU back end's functions for the jobs of histogram/job.hpp.

#include "histogram/job.hpp"
#include "runtime/cpu/resources.hpp"

namespace ogive::cpu {

void count(const detail::HistogramJob& job, const Resources& resources);
void sum(const detail::HistogramJob& job, const Resources& resources);
inline void histogram(const detail::HistogramJob& job, const Resources& resources) {
  job.sums.empty() ? count(job, resources) : sum(job, resources);
}
void add_cells(const detail::AddCellsJob& job, const Resources& resources);
void round_cells(const detail::RoundJob& job, const Resources& resources);
detail::KeyRange key_range(const detail::RangeJob& job, const Resources& resources);
void digitize(const detail::DigitizeJob& job, const Resources& resources);

}  // namespace ogive::cpu
