#pragma once

// The first step of every CPU histogram: finds the cells (histogram/cells.hpp) of a block of samples.

#include <array>
#include <cstdint>
#include <memory_resource>
#include <span>
#include <vector>

#include "core/interrupt.hpp"
#include "histogram/cpu/operations.hpp"

namespace ogive::cpu {

/// Samples in a block: few enough that the next block's loads overlap this block's increments.
inline constexpr std::int64_t block_samples = 512;

template <class T>
struct alignas(64) Block : std::array<T, block_samples> {};

/// Writes the slots of a block of `samples`, which must have the dtype that `binning` was planned for.
void find_slots(const detail::Binning& binning, const detail::Elements& samples, std::int64_t first,
                std::int64_t count, std::uint32_t* slots);

/// Sets kept[i] to 1 for each of `count` samples that the masks keep, and to 0 for the others. Returns how
/// many are kept. With no masks that is all, and `kept` is not written.
std::int64_t select(std::span<const detail::Mask> masks, std::int64_t first, std::int64_t count,
                    std::uint8_t* kept);

class CellFinder {
 public:
  CellFinder(const detail::HistogramJob& job, std::pmr::memory_resource* memory);

  /// Writes the cells of a block, numbered within their part. `none` is the number of cells in a part. If the
  /// masks keep no sample, it writes nothing and returns false.
  bool find(std::int64_t first, std::int64_t count, std::uint32_t* cells) const;

 private:
  /// The slots of a block on one axis: either `block`, or some that were found before.
  const std::uint32_t* slots_of(std::size_t axis, std::int64_t first, std::int64_t count,
                                std::uint32_t* block) const;

  const detail::HistogramJob& job_;
  /// Each channel's first cell, repeated to cover a block. Empty for one channel.
  std::pmr::vector<std::uint32_t> channel_starts_;
  /// For each axis whose samples are broadcast along the outermost dimension, the slots of one period and of
  /// a block more. Empty if there is no such axis.
  std::pmr::vector<std::pmr::vector<std::uint32_t>> cycles_;
};

/// The Atomics of limb_array.hpp, for limbs that one thread has to itself.
struct Unshared {
  static void add_global(std::uint64_t* to, std::uint64_t n) { *to += n; }
  static std::uint32_t fetch_add_global(std::uint32_t* to, std::uint32_t n) { return (*to += n) - n; }
  static void or_global(std::uint32_t* flags, std::uint32_t bits) {
    auto* bytes = reinterpret_cast<std::byte*>(flags);  // they are part of a 64-bit word
    detail::store(bytes, detail::load<std::uint32_t>(bytes, false) | bits, false);
  }
};

/// Threads look for an interrupt after every so many samples: some tens of milliseconds of work at most.
inline constexpr std::int64_t samples_between_polls = std::int64_t{1} << 20;

/// For a loop over blocks of `block_size` samples: calls stop_if_asked() once in every samples_between_polls.
inline void poll_after_block(std::int64_t first, std::int64_t block_size) {
  if (first % samples_between_polls < block_size) stop_if_asked();
}

/// Calls `visit(first, last)` for stretches of the samples in [begin, end), and between them stop_if_asked().
template <class Visit>
void until_interrupted(std::int64_t begin, std::int64_t end, Visit visit) {
  while (begin < end) {
    const std::int64_t poll_at = (begin / samples_between_polls + 1) * samples_between_polls;
    visit(begin, std::min(end, poll_at));
    if (poll_at <= end) stop_if_asked();
    begin = poll_at;
  }
}

/// Whether a job that adds to its output should work on a copy, so that an interrupt can leave the output as
/// it was. That needs enough samples to repay the copy. Without a copy, the job must ignore interrupts.
inline bool copies_for_interrupt(const detail::HistogramJob& job) {
  return job.accumulate && detail::interruptible() &&
         job.samples() >= std::max(samples_between_polls, std::int64_t{8} * job.cells());
}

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
