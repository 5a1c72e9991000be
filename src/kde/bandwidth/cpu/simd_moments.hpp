#pragma once

#include <cstdint>

#include "kde/bandwidth/stages.hpp"

namespace ogive::cpu {

/// The rows in a block, and the columns in a tile. A column is multiplied with a whole tile in one loop.
inline constexpr std::int64_t product_block = 128;
inline constexpr std::int64_t product_tile = 4;

/// Writes the sums of one chunk. `scratch` holds a block for each of d + product_tile columns.
void simd_sum_products(const detail::SumProducts& stage, std::int64_t chunk, double* scratch);

}  // namespace ogive::cpu
