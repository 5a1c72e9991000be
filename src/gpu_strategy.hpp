#pragma once

// How a GPU should run a problem: pure functions of the problem and the device's limits.

#include <cstdint>

#include "ogive/gpu/count.hpp"
#include "ogive/gpu/kde_sum.hpp"
#include "tuning.hpp"

namespace ogive::detail {

/// The group size of a kernel that takes at most `most` items.
std::uint32_t group_size(const Tuning& tuning, std::uint32_t most = 256);

struct CountProblem {
  std::int64_t samples;
  std::uint32_t sample_bytes;
  std::uint32_t cells;
  std::uint32_t floor_count = 0;
  std::uint32_t floor_bytes = 0;  ///< of one floor
  std::uint32_t guide_cells = 0;
};

struct CountStrategy {
  Counters counters = Counters::local;
  gpu::Grid grid{};
  gpu::LocalCounters local{};
  gpu::PackedCounters packed{};
  gpu::GlobalCounters global{};
  gpu::LocalCopy floors{};
  gpu::LocalCopy guide{};
};

/// Bytes always get local counters. Forced local counters that do not fit give way to the usual choice.
CountStrategy choose_counting(const CountProblem& problem, const Tuning& tuning);

struct KdeProblem {
  std::int64_t samples;
  std::int64_t queries;
  std::uint32_t dimensions;
  std::uint32_t real_bytes;
};

/// The queries and samples that an item holds in one step.
struct KdeStep {
  int queries;
  int samples;

  bool operator==(const KdeStep&) const = default;
};
inline constexpr KdeStep few_queries_step{1, 4};
inline constexpr KdeStep many_queries_step{4, 8};
/// For many queries in float32 and up to this many dimensions, where no distance is kept in a register.
inline constexpr KdeStep fused_step{4, 32};
inline constexpr std::uint32_t max_fused_dimensions = 3;

struct KdeStrategy {
  KdeStep step{};
  gpu::Grid grid{};
  gpu::KdeTiling tiling{};
};

KdeStrategy choose_kde(const KdeProblem& problem, const Tuning& tuning);

}  // namespace ogive::detail
