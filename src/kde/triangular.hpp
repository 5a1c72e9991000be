#pragma once

// Small dense matrices on the host. Each is d x d, in C order.

#include <cstdint>
#include <vector>

namespace ogive::detail {

/// The rows in the CPU's register tile of a matrix product: with two vectors each, they fill AVX2's
/// registers. The left factor of a product is padded to a multiple of this.
inline constexpr std::int64_t product_rows = 6;

/// The lower Cholesky factor of a symmetric matrix, of which only the upper triangle is read. From the first
/// pivot that is not positive, it is zero.
std::vector<double> cholesky_factor(std::vector<double> matrix, std::int64_t d);

std::vector<double> inverse_of_lower(const std::vector<double>& lower, std::int64_t d);

}  // namespace ogive::detail
