#pragma once

#include <cstdint>

#include "kde/bandwidth/stages.hpp"

namespace ogive::cpu {

/// The rows that simd_sum_products holds at a time, and the columns that it multiplies by one at a time.
inline constexpr std::int64_t product_block = 128;
inline constexpr std::int64_t product_tile = 4;

/// Writes the triangle of one chunk. `room` holds a block for each of d + product_tile columns.
void simd_sum_products(const detail::SumProducts& job, std::int64_t chunk, double* room);

}  // namespace ogive::cpu
