#pragma once

#include "kde/direct/job.hpp"
#include "runtime/gpu/submission.hpp"

namespace ogive::gpu {

void kde(Submission& submission, const detail::KdeJob& job);
void run(Submission& submission, const detail::PointStage& stage);
void run(Submission& submission, const detail::MomentStage& stage);
void run(Submission& submission, const detail::GridStage& stage);
void run(Submission& submission, const detail::TreeStage& stage);

}  // namespace ogive::gpu
