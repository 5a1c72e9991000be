#include "cpu/operations.hpp"

void ogive::cpu::subtract(const detail::SubtractJob&, const Resources&) {}
