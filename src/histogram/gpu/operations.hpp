#pragma once

#include "histogram/gpu/strategy.hpp"
#include "histogram/job.hpp"
#include "runtime/gpu/submission.hpp"

namespace ogive::gpu {

/// Chooses among the next four.
void histogram(Submission& submission, const detail::HistogramJob& job);
/// One histogram of one unmasked array on int64, by the fastest kernels.
void count_slots(Submission& submission, const detail::HistogramJob& job);
/// Any counts. Adds to `counts`, which it clears first if asked to, but only once it has all its scratch.
void count_cells(Submission& submission, const detail::HistogramJob& job, std::uint64_t* counts, bool clear);
/// The same, after sorting the samples into buckets of cells.
void count_partitioned(Submission& submission, const detail::HistogramJob& job, std::uint64_t* counts,
                       bool clear);
void sum(Submission& submission, const detail::HistogramJob& job, const detail::WeightSource& weight_source);
void digitize(Submission& submission, const detail::DigitizeJob& job);
detail::KeyRange key_range(Submission& submission, const detail::RangeJob& job);

}  // namespace ogive::gpu
