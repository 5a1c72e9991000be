#pragma once

// The GPU back ends' functions for the jobs of histogram/job.hpp.

#include "histogram/gpu/strategy.hpp"
#include "histogram/job.hpp"
#include "runtime/gpu/submission.hpp"

namespace ogive::gpu {

/// Runs a job with count_slots, count_cells, count_partitioned or sum.
void histogram(Submission& submission, const detail::HistogramJob& job);
/// The fastest kernels: one histogram of one unmasked array, into int64 totals.
void count_slots(Submission& submission, const detail::HistogramJob& job);
/// Any unweighted job. Adds to `counts`; with `clear`, zeroes them first, once all scratch is allocated.
void count_cells(Submission& submission, const detail::HistogramJob& job, std::uint64_t* counts, bool clear);
/// The same, after sorting the samples into buckets of cells.
void count_partitioned(Submission& submission, const detail::HistogramJob& job, std::uint64_t* counts,
                       bool clear);
void sum(Submission& submission, const detail::HistogramJob& job, const detail::WeightSource& weight_source);
void digitize(Submission& submission, const detail::DigitizeJob& job);
detail::KeyRange key_range(Submission& submission, const detail::RangeJob& job);

}  // namespace ogive::gpu
