#include "cpu/stages.hpp"

void ogive::cpu::run(const detail::TreeStage&, const Resources&) {}
