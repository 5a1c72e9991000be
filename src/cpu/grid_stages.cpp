#include "cpu/stages.hpp"

void ogive::cpu::run(const detail::GridStage&, const Resources&) {}
