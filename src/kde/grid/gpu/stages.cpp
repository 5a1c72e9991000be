#include "kde/grid/stages.hpp"

#include <bit>

#include "kde/gpu/operations.hpp"

namespace ogive::gpu {
namespace {

constexpr std::uint32_t spread_groups_per_unit = 4;
constexpr std::uint32_t max_slots = 2048;
constexpr std::uint32_t slot_bytes = 12;

}  // namespace

/// Each group keeps some totals in shared memory: a slot goes to the first total that asks for it, and the
/// others add to global memory. A total that many samples share asks early, so ties meet only within a group.
/// Limited by atomic additions.
struct SpreadThroughSlots {
  static constexpr std::uint32_t max_group_size = 256;
  static constexpr std::uint32_t vacant = ~0U;

  detail::SpreadSamples step;
  std::uint32_t slots;  ///< a power of two

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    auto* owners = shared_array<std::uint32_t>(group);
    std::uint32_t* lows = owners + slots;
    std::uint32_t* highs = lows + slots;
    for (std::uint32_t slot = group.item(); slot < slots; slot += group.size()) {
      owners[slot] = vacant;
      lows[slot] = highs[slot] = 0;
    }
    group.barrier();
    for_each_index(group, step.samples.count, [&](std::int64_t i) {
      step.spread<Group>(i, [&](std::int64_t index, std::uint64_t amount) {
        const auto total = static_cast<std::uint32_t>(index);
        const std::uint32_t slot = total & (slots - 1);
        const std::uint32_t owner = Group::claim_shared(owners + slot, vacant, total);
        if (owner != vacant && owner != total) return Group::add_global(step.totals + total, amount);
        const auto low = static_cast<std::uint32_t>(amount);
        const std::uint32_t carry = Group::add_shared(lows + slot, low) > ~low ? 1 : 0;
        Group::add_shared(highs + slot, static_cast<std::uint32_t>(amount >> 32U) + carry);
      });
    });
    group.barrier();
    for (std::uint32_t slot = group.item(); slot < slots; slot += group.size()) {
      if (owners[slot] != vacant)
        Group::add_global(step.totals + owners[slot], std::uint64_t{highs[slot]} << 32U | lows[slot]);
    }
  }
};

void run(Submission& submission, const detail::GridStage& stage) {
  std::visit(
      [&]<class Step>(const Step& step) {
        if constexpr (std::is_same_v<Step, detail::SpreadSamples>) {
          const detail::Limits& limits = submission.tuning().limits;
          const std::uint32_t slots = std::bit_floor(std::min(limits.shared_bytes / slot_bytes, max_slots));
          Grid grid = submission.grid_over(step.samples.count);
          grid.groups = std::min(grid.groups, limits.compute_units * spread_groups_per_unit);
          grid.shared_bytes = slots * slot_bytes;
          submission.launch(grid, SpreadThroughSlots{step, slots});
        } else {
          run_tasks(submission, step);
        }
      },
      stage.step);
}

}  // namespace ogive::gpu
