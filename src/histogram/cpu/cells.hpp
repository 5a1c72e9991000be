#pragma once

// The first step of every CPU histogram: finds the cells (histogram/cells.hpp) of a block of samples.

#include <array>
#include <cstdint>
#include <vector>

#include "histogram/cpu/operations.hpp"

namespace ogive::cpu {

/// Samples in a block: few enough that the next block's loads overlap this block's increments.
inline constexpr std::int64_t block_samples = 512;

template <class T>
struct alignas(64) Block : std::array<T, block_samples> {};

/// Writes the slots of a block of `samples`, which must have the dtype that `binning` was planned for.
void find_slots(const detail::Binning& binning, const detail::Elements& samples, std::int64_t first,
                std::int64_t count, std::uint32_t* slots);

/// Sets the cell to `none` for each sample of a block that a mask drops.
void apply_masks(const std::vector<detail::Mask>& masks, std::int64_t first, std::int64_t count,
                 std::uint32_t none, std::uint32_t* cells);

class CellFinder {
 public:
  explicit CellFinder(const detail::HistogramJob& job);

  /// Writes the cells of a block, numbered within their part. `none` is the number of cells in a part.
  void find(std::int64_t first, std::int64_t count, std::uint32_t* cells) const;

 private:
  const detail::HistogramJob& job_;
  std::vector<std::uint32_t> channel_starts_;  ///< each channel's first cell, repeated to cover a block
};

/// Whether there are enough parts to give each to one worker. Otherwise all workers share each part.
inline bool split_by_part(const detail::HistogramJob& job, int workers) {
  return job.batches.parts >= 4 * std::int64_t{workers};
}

/// Calls `visit(part, worker)` for every part.
template <class Visit>
void for_each_part(const detail::HistogramJob& job, int workers, Visit visit) {
  const std::int64_t parts = job.batches.parts;
  const std::int64_t length = detail::ceil_div(parts, 16 * workers);
  parallel_for(detail::ceil_div(parts, length), workers, [&](std::int64_t task, int worker) {
    for (std::int64_t part = task * length; part < std::min(parts, (task + 1) * length); ++part)
      visit(part, worker);
  });
}

}  // namespace ogive::cpu
