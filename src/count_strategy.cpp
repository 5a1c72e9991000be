#include "count_strategy.hpp"

#include <algorithm>
#include <bit>

namespace ogive::detail {
namespace {

constexpr std::uint32_t max_copies = 32;
constexpr std::uint32_t max_hot_entries = 2048;

/// Caches a table behind what local memory already holds, if it fits.
gpu::LocalCopy cache(std::uint32_t count, std::uint32_t width, std::uint32_t limit, std::uint32_t& used) {
  const std::uint32_t offset = round_up(used, 16);
  if (count == 0 || offset + std::uint64_t{count} * width > limit) return {};
  used = offset + count * width;
  return {offset, count};
}

}  // namespace

CountStrategy choose_counting(const CountProblem& problem, const Tuning& tuning) {
  const std::uint32_t limit = tuning.limits.local_bytes;
  // On a CPU device, items that share counters cost four times what one item alone does.
  const std::uint32_t size = group_size(tuning, tuning.limits.is_cpu ? 1 : tuning.count_group_size);
  const std::int64_t cells = problem.cells;
  const auto windows = static_cast<std::uint32_t>(ceil_div(2 * cells, limit / 4 * 4));

  // Counters in local memory must be cleared and added up, which needs some samples to be worth it.
  const bool fits = 4 * cells <= limit;
  Counters counters = fits                            ? Counters::local
                      : windows <= tuning.max_windows ? Counters::packed
                                                      : Counters::global;
  if (problem.samples < (fits ? 1 : 32) * cells) counters = Counters::global;
  if (tuning.counters && (fits || tuning.counters != Counters::local)) counters = *tuning.counters;
  if (problem.sample_bytes == 1) counters = Counters::local;

  const std::int64_t one_round = std::int64_t{std::max(size, 64U)} * 64 / problem.sample_bytes;
  const std::int64_t wanted =
      ceil_div(problem.samples, counters == Counters::global ? one_round : std::max(one_round, cells));
  const std::int64_t share =
      problem.samples / std::clamp<std::int64_t>(wanted, 1, tuning.limits.compute_units);

  CountStrategy strategy{.counters = counters};
  std::uint32_t used = 0;
  if (counters == Counters::local) {
    const std::int64_t tables =
        std::int64_t{problem.guide_cells} * 4 + std::int64_t{problem.floor_count} * problem.floor_bytes + 32;
    const std::int64_t room = std::min<std::int64_t>({tuning.copy_bytes, limit - tables, 4 * share});
    const auto copies =
        static_cast<std::uint32_t>(std::clamp<std::int64_t>(room / (4 * cells), 1, max_copies));
    strategy.local = {problem.cells, std::bit_floor(std::min(copies, size))};
    used = 4 * problem.cells * strategy.local.copies;
  } else if (counters == Counters::packed) {
    strategy.packed = {round_up(ceil_div(problem.cells, windows), 2), windows};
    used = 2 * strategy.packed.window_cells;
  } else {
    strategy.global = {std::min(max_hot_entries, std::bit_floor(limit / 16))};
    used = 8 * strategy.global.entries;
  }
  // Every sample reads the guide, and only those near an edge read the floors.
  if (share >= problem.guide_cells) strategy.guide = cache(problem.guide_cells, 4, limit, used);
  if (share >= problem.floor_count)
    strategy.floors = cache(problem.floor_count, problem.floor_bytes, limit, used);

  const std::uint32_t per_unit = std::clamp(limit / (used + 1024), 1U, tuning.count_groups_per_unit);
  const std::uint32_t readers = counters == Counters::packed ? windows : 1;
  const std::uint32_t most_parts = std::max(1U, tuning.limits.compute_units * per_unit / readers);
  strategy.grid = {static_cast<std::uint32_t>(std::clamp<std::int64_t>(wanted, 1, most_parts)) * readers,
                   size, used};
  return strategy;
}

}  // namespace ogive::detail
