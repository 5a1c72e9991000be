#pragma once

#include <cstdint>

namespace ogive {

/// Integers wrap. NaN and NaT spread. On bool, subtract is "differs", add is "or" and multiply is "and".
enum class BinaryOp : std::uint8_t { subtract, add, multiply, minimum, maximum, bitwise_xor };

}  // namespace ogive
