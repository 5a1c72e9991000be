#pragma once

#include <cstdint>

#include "kde/tree/walk.hpp"

namespace ogive::cpu {

/// Runs tasks [begin, end) of a walk, on the best instruction set of this CPU.
void simd_walk(const detail::WalkTree& job, std::int64_t begin, std::int64_t end);

}  // namespace ogive::cpu
