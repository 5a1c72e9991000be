#pragma once

// How a GPU should run a histogram: a pure function of the problem and the device's limits.

#include <cstdint>

#include "ogive/gpu/count.hpp"
#include "tuning.hpp"

namespace ogive::detail {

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

}  // namespace ogive::detail
