#pragma once

#include "operators/stages.hpp"
#include "runtime/cpu/resources.hpp"

namespace ogive::cpu {

void run(const detail::OperatorStage& stage, const Resources& resources);
void run_step(const detail::SetHistogramJob& job, const Resources& resources);
void run_step(const detail::SetDigitizeJob& job, const Resources& resources);
void run_step(const detail::SumPairs& stage, const Resources& resources);

}  // namespace ogive::cpu
