#include "gpu/stages.hpp"

void ogive::gpu::run(Submission&, const detail::TreeStage&) {}
