#pragma once

// What the Highway kernels share. Each is chosen at run time for the best instruction set of this CPU.

#include <cstddef>
#include <string>
#include <vector>

#include "ogive/detail/export.hpp"

namespace ogive::cpu {

inline constexpr std::size_t cache_line_bytes = 64;

/// For tests: the instruction sets that were compiled and that this CPU has, best first.
OGIVE_INTERNAL_EXPORT std::vector<std::string> simd_targets();
/// For tests: chooses the named one, or the best again for an empty name.
OGIVE_INTERNAL_EXPORT void use_simd_target(const std::string& name);

}  // namespace ogive::cpu
