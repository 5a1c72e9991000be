#pragma once

// How a GPU should run a histogram: a pure function of the problem and the device's limits.

#include <cstdint>
#include <optional>

#include "core/tuning.hpp"
#include "histogram/gpu/count_slots.hpp"
#include "histogram/gpu/partition.hpp"
#include "histogram/gpu/sum_cells.hpp"
#include "ogive/detail/export.hpp"

namespace ogive::detail {

struct CountProblem {
  std::int64_t samples;
  std::uint32_t sample_bytes;
  std::uint32_t cells;
  std::uint32_t threshold_count = 0;
  std::uint32_t threshold_bytes = 0;  ///< of one floor
  std::uint32_t guide_cells = 0;
  std::int64_t part_size = INT64_MAX;  ///< the samples after which the counters start afresh
};

struct CountStrategy {
  Counters counters = Counters::privatised;
  gpu::Grid grid{};
  gpu::SharedCounters privatised{};
  gpu::PackedCounters packed{};
  gpu::GlobalCounters global{};
  gpu::SharedCopy thresholds{};
  gpu::SharedCopy guide{};

  template <class Visit>
  void with_counters(Visit visit) const {
    switch (counters) {
      case Counters::privatised: return visit(privatised);
      case Counters::packed: return visit(packed);
      case Counters::global:
      case Counters::partitioned: return visit(global);
    }
  }
};

/// For a job that is not partitioned. Bytes always get local counters. Forced counters that do not fit give
/// way to the usual choice.
OGIVE_INTERNAL_EXPORT CountStrategy choose_counting(const CountProblem& problem, const Tuning& tuning);

struct PartitionStrategy {
  gpu::Buckets buckets;
  std::uint32_t tile_size;
  std::uint32_t tiles;  ///< that the scratch holds
  std::uint32_t copies;
  std::uint32_t team_size;
  gpu::Grid sorting;  ///< of one tile
  gpu::Grid counting;
};

/// How to sort the samples of `parts` parts into buckets, if that beats counting them as they come.
OGIVE_INTERNAL_EXPORT std::optional<PartitionStrategy> choose_partition(std::int64_t samples,
                                                                        std::uint32_t part_cells,
                                                                        std::int64_t parts,
                                                                        const Tuning& tuning);

struct SumProblem {
  std::int64_t samples;
  std::int64_t part_size;
  std::uint32_t cells;  ///< of one part
  int limbs;
  int reach;  ///< the limbs that one weight can cover
};

struct SumStrategy {
  gpu::Grid grid;
  gpu::LimbWindow window;
};

/// Forced counters other than local ones give a hashed window.
OGIVE_INTERNAL_EXPORT SumStrategy choose_summing(const SumProblem& problem, const Tuning& tuning);

}  // namespace ogive::detail
