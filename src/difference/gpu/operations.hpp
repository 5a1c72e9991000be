#pragma once

#include "difference/job.hpp"
#include "runtime/gpu/submission.hpp"

namespace ogive::gpu {

void adjacent_difference(Submission& submission, const detail::DifferenceJob& job);
void subtract(Submission& submission, const detail::SubtractJob& job);

}  // namespace ogive::gpu
