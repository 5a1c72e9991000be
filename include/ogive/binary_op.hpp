#pragma once

#include <cstdint>

namespace ogive {

/// How two elements are combined. Integers wrap on overflow; NaN and NaT propagate. On bool, subtract is
/// "xor", add is "or" and multiply is "and".
enum class BinaryOp : std::uint8_t { subtract, add, multiply, minimum, maximum, bitwise_xor };

}  // namespace ogive
