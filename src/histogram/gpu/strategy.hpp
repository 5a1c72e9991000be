#pragma once

// Chooses a GPU histogram's counters, grid and shared memory. These are pure functions of the problem and the
// device's limits, so they are tested with no GPU.

#include <cstdint>
#include <optional>

#include "core/layout.hpp"
#include "core/tuning.hpp"
#include "histogram/gpu/count_slots.hpp"
#include "histogram/gpu/limb_window.hpp"
#include "histogram/gpu/partition.hpp"
#include "ogive/detail/export.hpp"

namespace ogive::detail {

/// How many parts a work-group totals between two flushes, if each takes `part_bytes` of shared memory.
OGIVE_INTERNAL_EXPORT std::int64_t parts_per_pass(const Batches& batches, std::int64_t part_bytes,
                                                  const Tuning& tuning);

struct CountProblem {
  std::int64_t samples;
  std::uint32_t sample_bytes;
  std::uint32_t cells;
  std::uint32_t threshold_count = 0;
  std::uint32_t threshold_bytes = 0;  ///< the size of one threshold
  std::uint32_t guide_size = 0;
  std::int64_t part_size = INT64_MAX;  ///< counters are flushed and cleared after this many samples
};

struct CountStrategy {
  Counters counters = Counters::privatised;
  gpu::Grid grid{};
  gpu::SharedCounters privatised{};
  gpu::PackedCounters packed{};
  gpu::GlobalCounters global{};
  gpu::SharedCopy thresholds{};
  gpu::SharedCopy guide{};

  std::uint32_t windows() const { return counters == Counters::packed ? packed.windows() : 1; }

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

/// For a job that is not partitioned. Bytes always get privatised counters. Counters that the tuning forces
/// are used only if they fit.
OGIVE_INTERNAL_EXPORT CountStrategy choose_counting(const CountProblem& problem, const Tuning& tuning);

struct PartitionProblem {
  std::int64_t samples;
  std::uint32_t part_cells;
  std::int64_t parts = 1;
  int reach = 0;                    ///< the limbs that one weight can cover; 0 for counts
  std::uint32_t payloads = 0;       ///< the arrays of weights
  std::uint32_t payload_width = 0;  ///< the bytes of one sorted weight
};

struct PartitionStrategy {
  gpu::Buckets buckets;
  std::uint32_t tile_size;
  std::uint32_t tiles;  ///< the number that the scratch holds
  std::uint32_t copies;
  gpu::Grid sorting;
  gpu::Grid totalling;
  std::uint32_t words;  ///< of shared memory for each place
};

/// Nothing if totalling the samples directly is faster.
OGIVE_INTERNAL_EXPORT std::optional<PartitionStrategy> choose_partition(const PartitionProblem& problem,
                                                                        const Tuning& tuning);

/// How many of `sums` one launch takes, so that their windows fit shared memory together if they can.
OGIVE_INTERNAL_EXPORT std::uint32_t sums_per_launch(std::size_t sums, std::int64_t cells, int reach,
                                                    const Tuning& tuning);

struct SumProblem {
  std::int64_t samples;
  std::int64_t part_size;
  std::uint32_t cells;  ///< of one pass
  int limbs;
  int reach;  ///< the limbs that one weight can cover
  std::uint32_t sums = 1;
};

struct SumStrategy {
  gpu::Grid grid;
  gpu::LimbWindow window;
};

/// If the tuning forces any counters other than privatised ones, the window is hashed.
OGIVE_INTERNAL_EXPORT SumStrategy choose_summing(const SumProblem& problem, const Tuning& tuning);

}  // namespace ogive::detail
