#pragma once

// Shared by the Highway (SIMD) kernels. Their instruction set is chosen at run time.

#include <cstddef>
#include <string>
#include <vector>

#include "ogive/detail/export.hpp"

namespace ogive::cpu {

inline constexpr std::size_t cache_line_bytes = 64;

/// For tests: the instruction sets that were compiled and that this CPU has, best first.
OGIVE_INTERNAL_EXPORT std::vector<std::string> simd_targets();
/// For tests: selects the named instruction set. An empty name restores the best one.
OGIVE_INTERNAL_EXPORT void use_simd_target(const std::string& name);

}  // namespace ogive::cpu
