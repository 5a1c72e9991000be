#pragma once

// Goes through binned values on the CPU, a block of cells and keys at a time.

#include <cstdint>

#include "histogram/cpu/cells.hpp"
#include "quantile/cpu/simd_keys.hpp"
#include "quantile/job.hpp"

namespace ogive::cpu {

template <class Key>
struct KeyBlock {
  std::int64_t first;
  std::int64_t count;
  std::uint32_t origin;        ///< the first cell of the block's part
  Block<std::uint32_t> cells;  ///< numbered within the part, as CellFinder gives them
  Block<Key> keys;
};

/// Calls `visit(block)` for the samples from `begin` to `end`, but not for a block that is all masked.
template <class Key, class Visit>
void for_each_key_block(const detail::BinnedValues& samples, const CellFinder& finder, std::int64_t begin,
                        std::int64_t end, Visit visit) {
  const std::int64_t part_size = samples.cells.batches.part_size;
  KeyBlock<Key> block;
  for (block.first = begin; block.first < end; block.first += block.count) {
    const std::int64_t part = block.first / part_size;
    block.count = std::min({block_samples, end - block.first, (part + 1) * part_size - block.first});
    block.origin = static_cast<std::uint32_t>(part) * samples.cells.part_cells();
    poll_after_block(block.first, block.count);
    if (!finder.find(block.first, block.count, block.cells.data())) continue;
    simd_read_keys(samples.values, block.first, block.count, block.keys.data());
    visit(block);
  }
}

}  // namespace ogive::cpu
