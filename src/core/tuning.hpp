#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace ogive::detail {

/// Where a histogram's counters are.
enum class Counters : std::uint8_t {
  privatised,  ///< 32-bit copies: per thread on the CPU, in shared memory on a GPU
  packed,  ///< on a GPU, 16-bit counters that spill; on the CPU, `privatised` with 16-bit samples counted raw
  global,  ///< the output itself
  partitioned,  ///< on a GPU, local ones for each bucket of cells in turn; on the CPU, `privatised`
};

/// How a KDE with a tolerance is summed.
enum class KdeMethod : std::uint8_t { direct, tree, grids };

/// What a GPU offers one kernel.
struct Limits {
  std::uint32_t compute_units = 1;
  std::uint32_t group_size = 256;      ///< work-items per work-group
  std::uint32_t shared_bytes = 32768;  ///< shared memory per work-group
  bool float64 = true;
  bool is_cpu = false;  ///< the items of a group take turns on one core
};

/// The values that steer a queue's choice of strategy. Tests shrink them, so that small inputs reach every
/// path. GPU values were measured on an H100, CPU values on an AMD EPYC (Zen 3).
struct Tuning {
  Limits limits{};
  std::optional<Counters> counters{};     ///< forces a strategy
  std::optional<KdeMethod> kde_method{};  ///< forces a method wherever it can meet the tolerance
  /// Stands in for a device on which kernels cannot have groups as large as `limits` says. A power of two.
  std::optional<std::uint32_t> kernel_group_limit{};

  /// The most samples counted on 32-bit counters before those are added to the output.
  std::int64_t batch_samples = std::int64_t{1} << 31;
  /// The least work for which the CPU wakes one more thread, in bytes read or in KDE terms.
  std::int64_t thread_grain = std::int64_t{1} << 18;
  /// The cap on the CPU's private counters over all threads, and on any device's exact sums.
  std::size_t counter_bytes = std::size_t{256} << 20U;
  /// The cap on the grids of a KDE with a tolerance.
  std::size_t grid_bytes = std::size_t{512} << 20U;

  /// The block through which a GPU reads host arrays and odd layouts. It stays in the L2 cache.
  std::size_t block_bytes = std::size_t{16} << 20U;
  /// One large group on each compute unit has the fewest counters to add up.
  std::uint32_t count_group_size = 1024;
  /// Shared memory given to further copies of the counters.
  std::uint32_t copy_bytes = 66 * 1024;
  /// The scratch for samples that are sorted into buckets. More would not stay in the pool between calls.
  std::uint32_t partition_bytes = 96U << 20U;
  /// Two groups on a compute unit, so that one loads while the other sorts.
  std::uint32_t sort_group_size = 512;
  /// The float32 pairs of one launch, times the dimensions plus 4, for each compute unit: about 0.15 s.
  std::int64_t launch_terms = std::int64_t{1} << 34;
  /// Shared memory for one KDE group: a third of a compute unit's.
  std::uint32_t kde_shared_bytes = 75 * 1024;
  /// A multiple of however many KDE groups a compute unit holds at once, so that no wave is part full.
  std::uint32_t kde_groups_per_unit = 12;
};

/// The group size of a kernel that takes at most `most` items.
inline std::uint32_t group_size(const Tuning& tuning, std::uint32_t most = 256) {
  return std::bit_floor(std::min(most, tuning.limits.group_size));
}

}  // namespace ogive::detail
