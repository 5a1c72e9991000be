#include "histogram/gpu/strategy.hpp"

#include <algorithm>
#include <bit>

namespace ogive::detail {
namespace {

constexpr std::uint32_t max_copies = 32;  ///< one for each bank of shared memory
constexpr std::uint32_t max_hot_entries =
    2048;  ///< of a hash table of hot cells, which each launch must flush
/// Each window of packed counters reads all the samples, and a third read costs more than partitioning.
constexpr std::int64_t max_windows = 2;
constexpr std::uint32_t max_sorting_counters = 2048;
constexpr std::int64_t min_samples_per_item = 16;
/// A pass of short parts has up to this share of the shared memory. That lets several work-groups share a
/// compute unit, so that one loads while another flushes.
constexpr std::int64_t passes_per_unit = 8;

/// The work-group size for a job. Short parts get small work-groups, several to a compute unit.
struct Groups {
  Groups(std::int64_t part_size, const Tuning& tuning)
      // On a CPU device, work-items that share counters are four times as slow as a single work-item.
      : largest(group_size(tuning, tuning.limits.is_cpu ? 1 : tuning.count_group_size)),
        size(std::bit_floor(static_cast<std::uint32_t>(
            std::clamp<std::int64_t>(part_size / min_samples_per_item, std::min(64U, largest), largest)))),
        limits(tuning.limits) {}

  /// The number of work-groups that the device can run at once.
  std::uint32_t resident(std::uint32_t shared_bytes) const {
    return limits.compute_units * std::clamp(limits.shared_bytes / (shared_bytes + 1024), 1U, largest / size);
  }

  /// How many copies of `bytes` of counters fit in `room` and are repaid by `samples` between two flushes.
  std::uint32_t copies(std::int64_t bytes, std::int64_t room, std::int64_t samples) const {
    const std::int64_t useful =
        std::min(room / (largest / size), size < largest ? samples : 4 * samples) / bytes;
    return std::bit_floor(
        static_cast<std::uint32_t>(std::clamp<std::int64_t>(useful, 1, std::min(max_copies, size))));
  }

  std::uint32_t largest;
  std::uint32_t size;
  Limits limits;
};

/// The number of windows of packed counters that `cells` need.
std::int64_t windows_for(std::int64_t cells, const Limits& limits) {
  return ceil_div(cells, limits.shared_bytes / 4 * 2);
}

}  // namespace

std::int64_t parts_per_pass(const Batches& batches, std::int64_t part_bytes, const Tuning& tuning) {
  const std::int64_t fitting = std::min(tuning.pass_samples / std::max<std::int64_t>(batches.part_size, 1),
                                        tuning.limits.shared_bytes / passes_per_unit / part_bytes);
  return std::clamp<std::int64_t>(fitting, 1, batches.parts);
}

CountStrategy choose_counting(const CountProblem& problem, const Tuning& tuning) {
  const std::uint32_t limit = tuning.limits.shared_bytes;
  const std::int64_t cells = problem.cells;
  const auto windows = static_cast<std::uint32_t>(windows_for(cells, tuning.limits));

  // Counters in shared memory must be cleared and flushed, which only enough samples repay.
  const bool fits = 4 * cells <= limit;
  const bool fits_packed = windows <= max_windows;
  Counters counters = fits ? Counters::privatised : fits_packed ? Counters::packed : Counters::global;
  if (problem.samples < (fits ? 1 : 32) * cells || problem.part_size < (fits ? cells / 8 : 32 * cells))
    counters = Counters::global;
  if (tuning.counters == Counters::global || (tuning.counters == Counters::privatised && fits) ||
      (tuning.counters == Counters::packed && fits_packed))
    counters = *tuning.counters;
  if (problem.sample_bytes == 1) counters = Counters::privatised;

  const Groups groups(counters == Counters::privatised ? problem.part_size : INT64_MAX, tuning);
  const std::int64_t one_round = std::int64_t{std::max(groups.size, 64U)} * 64 / problem.sample_bytes;
  const std::int64_t wanted =
      ceil_div(problem.samples, counters == Counters::global ? one_round : std::max(one_round, cells));
  const std::int64_t share =
      problem.samples / std::clamp<std::int64_t>(wanted, 1, tuning.limits.compute_units);

  const std::int64_t tables = std::int64_t{problem.guide_size} * 4 +
                              std::int64_t{problem.threshold_count} * problem.threshold_bytes + 32;
  CountStrategy strategy{.counters = counters};
  std::uint32_t used = 0;
  if (counters == Counters::privatised) {
    const std::int64_t room = std::min<std::int64_t>(tuning.counter_copy_bytes, limit - tables);
    strategy.privatised = {problem.cells, groups.copies(4 * cells, room, std::min(share, problem.part_size))};
    used = 4 * problem.cells * strategy.privatised.copies;
  } else if (counters == Counters::packed) {
    strategy.packed = {round_up(ceil_div(problem.cells, windows), 2), windows};
    used = 2 * strategy.packed.window_cells;
  } else {
    strategy.global = {std::min(max_hot_entries, std::bit_floor(limit / 16))};
    used = 8 * strategy.global.entries;
  }
  // The guide table is cached first: every sample reads it, and only samples near an edge read thresholds.
  if (share >= problem.guide_size)
    strategy.guide = gpu::SharedCopy::reserve(problem.guide_size, 4, limit, used);
  if (share >= problem.threshold_count)
    strategy.thresholds =
        gpu::SharedCopy::reserve(problem.threshold_count, problem.threshold_bytes, limit, used);

  const std::uint32_t readers = strategy.windows();
  const std::uint32_t most_parts = std::max(1U, groups.resident(used) / readers);
  strategy.grid = {static_cast<std::uint32_t>(std::clamp<std::int64_t>(wanted, 1, most_parts)) * readers,
                   groups.size, used};
  return strategy;
}

std::optional<PartitionStrategy> choose_partition(const PartitionProblem& problem, const Tuning& tuning) {
  using Sort = gpu::SortTiles<true>;
  const std::uint32_t limit = tuning.limits.shared_bytes;
  const std::int64_t cells = problem.part_cells * problem.parts;
  const bool counts = problem.reach == 0;
  const std::uint32_t spare_places = counts ? 0 : gpu::LimbWindow::spare_columns;
  const std::uint32_t least_words = problem.reach + 1;
  const std::uint32_t most_places =
      std::min(limit / 4 / least_words - spare_places, 1U << 16U) / gpu::Buckets::block * gpu::Buckets::block;
  const bool fits_unsorted = counts ? windows_for(problem.part_cells + 1, tuning.limits) <= max_windows
                                    : problem.part_cells <= most_places;
  // With fewer samples, clearing and flushing the counters costs more than global atomics.
  const bool useful = !fits_unsorted && !tuning.limits.is_cpu &&
                      problem.samples >= std::max<std::int64_t>(cells, std::int64_t{8} * limit);
  if (!(tuning.counters ? tuning.counters == Counters::partitioned : useful) || problem.samples == 0 ||
      cells == 0)
    return std::nullopt;

  // A tile takes at most half the shared memory, which leaves room for descriptors or a second work-group.
  const std::uint32_t item_bytes = gpu::SortedTiles::samples_per_item * (2 + problem.payload_width + 1);
  const std::uint32_t sorters =
      group_size(tuning, std::min(tuning.sort_group_size, (limit / 2 - 256) / item_bytes));
  const std::uint32_t buckets = std::bit_ceil(static_cast<std::uint32_t>(ceil_div(cells, most_places)));
  if (buckets > sorters) return std::nullopt;

  PartitionStrategy strategy{};
  strategy.buckets = {static_cast<std::uint32_t>(std::countr_zero(buckets)),
                      static_cast<std::uint32_t>(round_up(ceil_div(cells, buckets), gpu::Buckets::block))};
  strategy.tile_size = sorters * gpu::SortedTiles::samples_per_item;
  strategy.copies = std::clamp(std::min(max_sorting_counters, strategy.tile_size / 4) / buckets,
                               Sort::min_copies, max_copies);
  const std::uint32_t sort_bytes = Sort::payload_offset(strategy.tile_size, buckets, strategy.copies) +
                                   strategy.tile_size * problem.payload_width;
  strategy.sorting = {tuning.limits.compute_units * Sort::groups_per_unit * Sort::max_group_size / sorters,
                      sorters, sort_bytes};

  // Split the tiles evenly between rounds of the two kernels, since each round flushes every counter.
  const std::int64_t all_tiles = ceil_div(problem.samples, strategy.tile_size);
  const std::uint32_t tile_bytes = strategy.tile_size * (2 + problem.payloads * problem.payload_width) +
                                   buckets * std::uint32_t{sizeof(gpu::SortedTiles::Run)};
  strategy.tiles = static_cast<std::uint32_t>(
      ceil_div(all_tiles, ceil_div(all_tiles, std::max(1U, tuning.partition_bytes / tile_bytes))));
  const std::uint32_t columns = strategy.buckets.places + spare_places;
  strategy.words = counts ? 1 : std::min(limit / 4 / columns, least_words + 1);
  const std::int64_t wanted = std::int64_t{strategy.tiles} * strategy.tile_size / strategy.buckets.places;
  strategy.totalling = {
      static_cast<std::uint32_t>(std::clamp<std::int64_t>(wanted, 1, tuning.limits.compute_units)),
      group_size(tuning, tuning.count_group_size), 4 * strategy.words * columns};
  return strategy;
}

std::uint32_t sums_per_launch(std::size_t sums, std::int64_t cells, int reach, const Tuning& tuning) {
  const auto all = static_cast<std::int64_t>(sums);
  const std::int64_t fitting =
      tuning.limits.shared_bytes / (4 * (reach + 1) * (cells + gpu::LimbWindow::spare_columns) + 4);
  return static_cast<std::uint32_t>(fitting == 0 ? all : ceil_div(all, ceil_div(all, fitting)));
}

SumStrategy choose_summing(const SumProblem& problem, const Tuning& tuning) {
  const std::uint32_t base_bytes = 4 * problem.sums;
  const std::uint32_t limit = tuning.limits.shared_bytes - base_bytes;
  const std::int64_t spare_bytes = std::int64_t{4} * gpu::LimbWindow::spare_columns * problem.sums;
  const std::int64_t cells = problem.cells;
  const std::int64_t row_bytes = 4 * cells * problem.sums;
  const std::int64_t most_words = std::min(problem.limbs, gpu::LimbWindow::max_words);
  const std::int64_t fitting_words = std::min(most_words, limit / (row_bytes + spare_bytes));
  const bool fits = fitting_words > problem.reach;
  const bool useful = problem.samples >= cells && problem.part_size >= cells / 2;
  const bool hashed = !fits || (tuning.counters ? tuning.counters != Counters::privatised : !useful);

  const Groups groups(hashed ? INT64_MAX : problem.part_size, tuning);
  const std::int64_t one_round = std::int64_t{std::max(groups.size, 64U)} * min_samples_per_item;
  const std::int64_t wanted = ceil_div(problem.samples, hashed ? one_round : std::max(one_round, cells));
  gpu::LimbWindow window{problem.sums, static_cast<std::uint32_t>(hashed ? most_words : fitting_words), 0, 1,
                         hashed};
  if (hashed) {
    window.columns = std::min(max_hot_entries, std::bit_floor(limit / 8 / (window.sums * window.words + 1)));
  } else {
    const std::int64_t share =
        problem.samples / std::clamp<std::int64_t>(wanted, 1, tuning.limits.compute_units);
    window.copies = groups.copies(
        row_bytes * window.words,
        std::min<std::int64_t>(2 * tuning.counter_copy_bytes, limit - spare_bytes * window.words),
        std::min(share, problem.part_size));
    window.columns = problem.cells * window.copies + gpu::LimbWindow::spare_columns;
  }
  const std::uint32_t used = 4 * window.size() + base_bytes;
  return {{static_cast<std::uint32_t>(std::clamp<std::int64_t>(wanted, 1, groups.resident(used))),
           groups.size, used},
          window};
}

}  // namespace ogive::detail
