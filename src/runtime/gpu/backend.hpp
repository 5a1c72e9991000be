#pragma once

#include <memory>

#include "backend.hpp"
#include "gpu/submission.hpp"
#include "histogram/count_strategy.hpp"

namespace ogive::gpu {

std::shared_ptr<detail::Backend> make_backend(Stream stream);

/// Chooses among the next four.
void histogram(Submission& submission, const detail::HistogramJob& job);
/// One histogram of one unmasked array on int64, by the fastest kernels.
void count_slots(Submission& submission, const detail::HistogramJob& job);
/// Any counts. Adds to `counts`, which it clears first if asked to, but only once it has all its scratch.
void count_cells(Submission& submission, const detail::HistogramJob& job, std::uint64_t* counts, bool clear);
/// The same, after sorting the samples into buckets of cells.
void count_partitioned(Submission& submission, const detail::HistogramJob& job, std::uint64_t* counts,
                       bool clear);
void sum(Submission& submission, const detail::HistogramJob& job, const detail::Weighing& weighing);
void digitize(Submission& submission, const detail::DigitizeJob& job);
detail::KeyRange key_range(Submission& submission, const detail::RangeJob& job);
void kde(Submission& submission, const detail::KdeJob& job);
void adjacent_difference(Submission& submission, const detail::DifferenceJob& job);
void subtract(Submission& submission, const detail::SubtractJob& job);
void run(Submission& submission, const detail::PointStage& stage);
void run(Submission& submission, const detail::MomentStage& stage);
void run(Submission& submission, const detail::GridStage& stage);
void run(Submission& submission, const detail::TreeStage& stage);

}  // namespace ogive::gpu
