#pragma once

#include <cstddef>

#include "ogive/binary_op.hpp"
#include "ogive/dtype.hpp"

namespace ogive::cpu {

/// out[i] = op(a[i], b[i]) on elements of `dtype`. `out` overlaps neither input.
void simd_combine(DType dtype, BinaryOp op, const void* a, const void* b, void* out, std::size_t count);

/// The same with non-temporal stores, for an output too large for the cache.
void simd_combine_streaming(DType dtype, BinaryOp op, const void* a, const void* b, void* out,
                            std::size_t count);

}  // namespace ogive::cpu
