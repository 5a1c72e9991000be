#pragma once

#include <cstdint>

#include "kde/tree/tile_walk.hpp"
#include "kde/tree/walk.hpp"

namespace ogive::cpu {

/// Runs tasks [begin, end) of a walk, on the best instruction set of this CPU.
void simd_walk(const detail::WalkTree& job, std::int64_t begin, std::int64_t end);

/// The queries in a tile on the CPU back end are at most WalkTiles::cpu_tile.
void simd_walk(const detail::WalkTiles& job, std::int64_t begin, std::int64_t end);

}  // namespace ogive::cpu
