#pragma once

// From a block of samples to their cells: see ogive/detail/cells.hpp.

#include <array>
#include <cstdint>
#include <vector>

#include "histogram/cpu/operations.hpp"

namespace ogive::cpu {

/// Short enough that the next block's loads overlap this one's increments.
inline constexpr std::int64_t block_samples = 512;

template <class T>
struct alignas(64) Block : std::array<T, block_samples> {};

/// The slots of a block of `samples`, which have the dtype that `binning` was planned for.
void find_slots(const detail::Binning& binning, const detail::Elements& samples, std::int64_t first,
                std::int64_t count, std::uint32_t* slots);

/// Gives `none` to each sample of a block that a mask leaves out.
void apply_masks(const std::vector<detail::Mask>& masks, std::int64_t first, std::int64_t count,
                 std::uint32_t none, std::uint32_t* cells);

class CellFinder {
 public:
  explicit CellFinder(const detail::HistogramJob& job);

  /// The cells of a block, each within its own part. The part's number of cells stands for none.
  void find(std::int64_t first, std::int64_t count, std::uint32_t* cells) const;

 private:
  const detail::HistogramJob& job_;
  std::vector<std::uint32_t> channel_starts_;  ///< the first cell of each channel, repeated for a block more
};

/// Whether each part of a job is best left to one worker. Otherwise all of them share each part in turn.
inline bool deal_out_parts(const detail::HistogramJob& job, int workers) {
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
