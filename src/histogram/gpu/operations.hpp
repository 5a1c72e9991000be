#pragma once

// The GPU back ends' functions for the jobs of histogram/job.hpp.

#include "histogram/gpu/strategy.hpp"
#include "histogram/job.hpp"
#include "runtime/gpu/submission.hpp"

namespace ogive::gpu {

/// Runs a job with one of the next five.
void histogram(Submission& submission, const detail::HistogramJob& job);
/// Any unweighted job. Adds to `counts`; with `clear`, zeroes them first, once all scratch is allocated.
void count_cells(Submission& submission, const detail::HistogramJob& job, std::uint64_t* counts, bool clear);
/// The same, after sorting the samples into buckets of cells.
void count_buckets(Submission& submission, const detail::HistogramJob& job,
                   const detail::PartitionStrategy& strategy, std::uint64_t* counts, bool clear);
/// The same, but faster, for a job that suits_raw_bytes.
void count_bytes(Submission& submission, const detail::HistogramJob& job, std::uint64_t* counts, bool clear);
/// Faster for one histogram of one contiguous, unmasked array of 16 bits or more, into int64 totals.
void count_slots(Submission& submission, const detail::HistogramJob& job);
void sum(Submission& submission, const detail::HistogramJob& job);

bool suits_raw_bytes(const detail::HistogramJob& job, const detail::Tuning& tuning);

/// Adds each of `limbs` to the kept sums of its Sum. Waits for the device, to learn which limbs they need.
void add_to_kept(Submission& submission, std::span<const detail::Sum> sums,
                 std::span<const detail::LimbArray> limbs);
void add_cells(Submission& submission, const detail::AddCellsJob& job);
void round_cells(Submission& submission, const detail::RoundJob& job);
void digitize(Submission& submission, const detail::DigitizeJob& job);
detail::KeyRange key_range(Submission& submission, const detail::RangeJob& job);

}  // namespace ogive::gpu
