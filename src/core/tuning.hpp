#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace ogive::detail {

/// Where a histogram accumulates its counts.
enum class Counters : std::uint8_t {
  privatised,   ///< private 32-bit counters: per thread on the CPU, in shared memory on a GPU
  packed,       ///< GPU: 16-bit counters that spill on overflow. CPU: a counter for each 16-bit sample value
  global,       ///< the output itself, with no private copies
  partitioned,  ///< GPU: samples are sorted into buckets of cells first. CPU: the same as `privatised`
};

/// How a KDE with a tolerance is summed.
enum class KdeMethod : std::uint8_t { direct, tree, grids };

/// The hardware limits of a GPU.
struct Limits {
  std::uint32_t compute_units = 1;     ///< multiprocessors, each with its own shared memory
  std::uint32_t group_size = 256;      ///< work-items per work-group
  std::uint32_t shared_bytes = 32768;  ///< shared memory per work-group
  bool float64 = true;                 ///< whether kernels can use double
  bool is_cpu = false;  ///< a SYCL CPU device, where one core runs all the work-items of a work-group
};

/// The Limits::compute_units of a SYCL device that reports `reported`. Intel's GPUs report their vector
/// engines (execution units), of which `per_core` share one Xe core's local memory and run a work-group
/// together. That is 0 if the driver does not say, and is 8 or 16 on all of them.
constexpr std::uint32_t multiprocessors(std::uint32_t reported, std::uint32_t vendor, bool is_gpu,
                                        std::uint32_t per_core) {
  constexpr std::uint32_t intel = 0x8086;
  return is_gpu && vendor == intel ? std::max(1U, reported / (per_core > 0 ? per_core : 8)) : reported;
}

/// A GPU keeps freed scratch up to this size, which covers any one histogram's, for the next call.
inline constexpr std::size_t pool_keeps_bytes = std::size_t{384} << 20U;

/// The constants from which a queue chooses its strategies. Tests shrink them, so that small inputs reach
/// every path. GPU values were measured on an H100, CPU values on an AMD EPYC (Zen 3).
struct Tuning {
  Limits limits{};
  std::optional<Counters> counters{};     ///< forces this kind of counters
  std::optional<KdeMethod> kde_method{};  ///< forces a method wherever it can meet the tolerance
  /// For tests: simulates kernels whose registers allow only this work-group size. A power of two.
  std::optional<std::uint32_t> kernel_group_limit{};

  /// The most samples counted before 32-bit counters are flushed to the output, so that none overflows.
  std::int64_t samples_per_flush = std::int64_t{1} << 31;
  /// The work, in bytes read or KDE terms, that repays the cost of waking one more CPU thread.
  std::int64_t thread_grain = std::int64_t{1} << 18;
  /// The memory limit for the CPU's privatised counters over all threads, and for exact sums on any device.
  std::size_t counter_bytes = std::size_t{256} << 20U;
  /// The memory limit for the grids of a KDE with a tolerance.
  std::size_t grid_bytes = std::size_t{512} << 20U;

  /// The staging block through which a GPU reads host or strided arrays. It fits the L2 cache.
  std::size_t block_bytes = std::size_t{16} << 20U;
  /// The work-group size for counting. One large group per compute unit leaves the fewest counters to merge.
  std::uint32_t count_group_size = 1024;
  /// Shared memory for replicated counters. More copies mean fewer atomic conflicts, but more to merge.
  std::uint32_t counter_copy_bytes = 66 * 1024;
  /// Scratch for sorting samples into buckets. Every counter is flushed each time that it fills.
  std::uint32_t partition_bytes = 192U << 20U;
  /// The work-group size for that sort. Two groups fit a compute unit, so one loads while the other sorts.
  std::uint32_t sort_group_size = 512;
  /// From this many samples on, a fill finds the limbs in use from its sums, and not by a pass over the
  /// weights.
  std::int64_t large_fill_samples = std::int64_t{1} << 22;
  /// The most samples in a pass of short rows. Smaller passes let more work-groups share a compute unit.
  std::int64_t pass_samples = 8192;
  /// The most samples that one work-group counts by itself, so that an operator takes a single launch.
  std::int64_t one_launch_samples = 16384;
  /// From this many samples with the same edges, an operator repays the launches that plan those on the
  /// device.
  std::int64_t planned_samples = std::int64_t{1} << 24;
  /// The most keys among which one thread or work-group selects ranks by itself.
  std::int64_t segment_keys = std::int64_t{1} << 17;
  /// The counters for a pass that narrows down quantiles, unless there are very many. They fit shared memory.
  std::int64_t narrowing_counters = 16384;
  /// The keys that a quantile may collect even if they take over a sixteenth of its input's memory.
  std::int64_t collected_keys = std::int64_t{1} << 20;
  /// The work per compute unit in one KDE launch, as float32 sample-query pairs times (dimensions + 4). It
  /// takes about 0.15 s, which bounds the delay of an interrupt.
  std::int64_t launch_terms = std::int64_t{1} << 34;
  /// The pairs times dimensions from which a KDE repays the extra launches that tensor cores need.
  std::int64_t least_tensor_terms = std::int64_t{1} << 28;
  /// Shared memory for one KDE work-group: a third of a compute unit's, so that three groups fit.
  std::uint32_t kde_shared_bytes = 75 * 1024;
  /// KDE work-groups launched per compute unit. A multiple of each likely occupancy, so every wave is full.
  std::uint32_t kde_groups_per_unit = 12;
};

/// The power-of-two work-group size for a kernel whose own limit is `most` work-items.
inline std::uint32_t group_size(const Tuning& tuning, std::uint32_t most = 256) {
  return std::bit_floor(std::min(most, tuning.limits.group_size));
}

}  // namespace ogive::detail
