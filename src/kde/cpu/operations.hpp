#pragma once

#include "core/backend.hpp"
#include "kde/direct/job.hpp"
#include "runtime/cpu/resources.hpp"

namespace ogive::cpu {

void kde(const detail::KdeJob& job, const Resources& resources);
void run(const detail::PointStage& stage, const Resources& resources);
void run(const detail::MomentStage& stage, const Resources& resources);
void run(const detail::GridStage& stage, const Resources& resources);
void run(const detail::TreeStage& stage, const Resources& resources);

}  // namespace ogive::cpu
