#pragma once

#include <memory>

#include "core/backend.hpp"
#include "runtime/gpu/submission.hpp"

namespace ogive::gpu {

std::shared_ptr<detail::Backend> make_backend(Stream stream);

}  // namespace ogive::gpu
