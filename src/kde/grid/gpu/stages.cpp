// The grid stages on a GPU. Only spreading has a kernel of its own.

#include "kde/grid/stages.hpp"

#include <bit>

#include "kde/gpu/operations.hpp"

namespace ogive::gpu {
namespace {

constexpr std::uint32_t spread_groups_per_unit = 4;  ///< more would flush more caches
constexpr std::uint32_t max_entries = 2048;
constexpr std::uint32_t entry_bytes = 12;  ///< the owner's index, and a total in two halves

}  // namespace

/// Spreads through a direct-mapped cache of totals in shared memory. An entry belongs to the first total that
/// claims it, and other totals are added in global memory. A heavily used total tends to claim early, so tied
/// samples contend only within a work-group. Limited by atomic additions.
struct SpreadThroughCache {
  static constexpr std::uint32_t max_group_size = 256;
  static constexpr std::uint32_t vacant = ~0U;

  detail::SpreadSamples step;
  std::uint32_t entries;  ///< a power of two

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    auto* owners = shared_array<std::uint32_t>(group);
    std::uint32_t* lows = owners + entries;
    std::uint32_t* highs = lows + entries;
    for (std::uint32_t entry = group.item(); entry < entries; entry += group.size()) {
      owners[entry] = vacant;
      lows[entry] = highs[entry] = 0;
    }
    group.barrier();
    for_each_index(group, step.samples.count, [&](std::int64_t i) {
      step.spread<Group>(i, [&](std::int64_t index, std::uint64_t amount) {
        const auto total = static_cast<std::uint32_t>(index);
        const std::uint32_t entry = total & (entries - 1);
        const std::uint32_t owner = Group::cas_shared(owners + entry, vacant, total);
        if (owner != vacant && owner != total) return Group::add_global(step.totals + total, amount);
        const auto low = static_cast<std::uint32_t>(amount);
        const std::uint32_t carry = Group::add_shared(lows + entry, low) > ~low ? 1 : 0;
        Group::add_shared(highs + entry, static_cast<std::uint32_t>(amount >> 32U) + carry);
      });
    });
    group.barrier();
    for (std::uint32_t entry = group.item(); entry < entries; entry += group.size()) {
      if (owners[entry] != vacant)
        Group::add_global(step.totals + owners[entry], std::uint64_t{highs[entry]} << 32U | lows[entry]);
    }
  }
};

void run(Submission& submission, const detail::GridStage& stage) {
  std::visit(
      [&]<class Step>(const Step& step) {
        if constexpr (std::is_same_v<Step, detail::SpreadSamples>) {
          const detail::Limits& limits = submission.tuning().limits;
          const std::uint32_t entries =
              std::bit_floor(std::min(limits.shared_bytes / entry_bytes, max_entries));
          Grid grid = submission.grid_over(step.samples.count);
          grid.groups = std::min(grid.groups, limits.compute_units * spread_groups_per_unit);
          grid.shared_bytes = entries * entry_bytes;
          submission.launch(grid, SpreadThroughCache{step, entries});
        } else {
          run_tasks(submission, step);
        }
      },
      stage.step);
}

}  // namespace ogive::gpu
