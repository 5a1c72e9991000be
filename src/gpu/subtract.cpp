#include "gpu/operations.hpp"

void ogive::gpu::subtract(Submission&, const detail::SubtractJob&) {}
