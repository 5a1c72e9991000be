#pragma once

// The general counting kernel: any number of axes, batches and masks. Each work-group takes consecutive
// samples, and counts each part among them separately in shared memory. Limited by memory bandwidth for long
// parts, and by clearing and flushing the counters for short ones.

#include <cstdint>

#include "histogram/gpu/cell_source.hpp"
#include "histogram/gpu/count_slots.hpp"

namespace ogive::gpu {

template <class Source, class Counters>
struct CountCells {
  static constexpr std::uint32_t max_group_size = 1024;

  Source source;
  GroupShares shares;
  Counters counters;
  std::uint64_t* counts;
  std::uint32_t part_cells;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    shares.for_each_part(
        group.index() / counters.windows(), [&](std::int64_t part, std::uint32_t begin, std::uint32_t end) {
          const SlotTotals totals{counts + part * part_cells, detail::SlotMap{part_cells + 1, part_cells, 0}};
          typename Counters::template Accumulator<Group, SlotTotals> accumulator(group, counters, totals);
          group.barrier();
          for_each_load<Source::depth>(
              group, begin, end,
              [&](auto width, std::uint32_t i) { return source.template load<decltype(width)::value>(i); },
              [&](auto width, std::uint32_t i, const auto& loaded) {
                std::uint32_t cells[decltype(width)::value];
                source.find(loaded, i, cells);
                accumulator.add(cells);
              });
          accumulator.finish();
          group.barrier();
        });
  }
};

}  // namespace ogive::gpu
