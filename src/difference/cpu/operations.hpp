#pragma once

#include "difference/job.hpp"
#include "runtime/cpu/resources.hpp"

namespace ogive::cpu {

void adjacent_difference(const detail::DifferenceJob& job, const Resources& resources);
void subtract(const detail::SubtractJob& job, const Resources& resources);

}  // namespace ogive::cpu
