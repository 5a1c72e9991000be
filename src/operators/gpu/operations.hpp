#pragma once

#include "operators/stages.hpp"
#include "runtime/gpu/submission.hpp"

namespace ogive::gpu {

void run(Submission& submission, const detail::OperatorStage& stage);
void run_step(Submission& submission, const detail::SetHistogramJob& job);
void run_step(Submission& submission, const detail::SetDigitizeJob& job);
void run_step(Submission& submission, const detail::SumPairs& stage);

/// A grid that fills the device once with work-groups of at most `most` work-items, for a kernel that takes
/// `count` samples row by row.
Grid grid_over_rows(const Submission& submission, std::int64_t count, std::int64_t row_length,
                    std::uint32_t most);

}  // namespace ogive::gpu
