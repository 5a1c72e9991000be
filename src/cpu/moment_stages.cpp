#include "cpu/stages.hpp"

void ogive::cpu::run(const detail::MomentStage&, const Resources&) {}
