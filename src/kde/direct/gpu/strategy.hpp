#pragma once

// Chooses the GPU kernel and tiling of a direct sum: a pure function of the problem and the device's limits.

#include <cstdint>

#include "core/tuning.hpp"
#include "kde/direct/gpu/sum.hpp"
#include "ogive/detail/export.hpp"

namespace ogive::detail {

struct KdeProblem {
  std::int64_t samples;
  std::int64_t queries;
  std::uint32_t dimensions;
  std::uint32_t real_bytes;
  bool general = false;  ///< whether the kernel is not the Gaussian, or samples are stretched or left out
};

/// A register tile: the numbers of queries and samples that a work-item pairs up in one step.
struct KdeStep {
  int queries;
  int samples;

  bool operator==(const KdeStep&) const = default;
};
inline constexpr KdeStep few_queries_step{1, 4};
inline constexpr KdeStep many_queries_step{4, 8};
inline constexpr KdeStep general_step{4, 4};
/// For many float32 queries in up to max_fused_dimensions. See KdeSum::add_fused.
inline constexpr KdeStep fused_step{4, 32};
inline constexpr std::uint32_t max_fused_dimensions = 3;

struct KdeStrategy {
  KdeStep step{};
  gpu::Grid grid{};
  gpu::KdeTiling tiling{};
};

OGIVE_INTERNAL_EXPORT KdeStrategy choose_kde(const KdeProblem& problem, const Tuning& tuning);

}  // namespace ogive::detail
