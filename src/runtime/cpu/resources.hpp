#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <memory_resource>
#include <new>

#include "core/tuning.hpp"
#include "ogive/detail/portable.hpp"
#include "runtime/cpu/simd.hpp"
#include "runtime/thread_pool.hpp"

namespace ogive::cpu {

/// Why an operation is called. In the last two cases its memory must not depend on the samples' values.
enum class Purpose : std::uint8_t {
  run,
  measure,  ///< it allocates, and returns without touching its arrays
  run_prepared,
};

/// The threads, tuning and memory that a CPU queue gives an operation.
struct Resources {
  int threads;  ///< 0 for every core
  const detail::Tuning& tuning;
  std::pmr::memory_resource* memory = std::pmr::new_delete_resource();
  Purpose purpose = Purpose::run;

  /// The number of threads to use for `work`, which is in the units of Tuning::thread_grain.
  int workers_for(std::int64_t work) const {
    const std::int64_t wanted = work / tuning.thread_grain;
    return wanted < 2
               ? 1
               : static_cast<int>(std::min<std::int64_t>(wanted, threads > 0 ? threads : core_count()));
  }
};

inline std::shared_ptr<void> allocate_cache_aligned(std::size_t bytes) {
  static constexpr std::align_val_t line{cache_line_bytes};
  return {::operator new(bytes, line), [](void* memory) { ::operator delete(memory, line); }};
}

/// Splits [0, items) into ranges, about 16 for each worker, so that a slow core does not delay the others.
struct Pieces {
  Pieces(std::int64_t items, int workers)
      : size(items),
        length(detail::round_up(items / (workers > 1 ? 16 * workers : 1) + 1, 64)),
        count(detail::ceil_div(items, length)) {}

  std::int64_t begin(std::int64_t piece) const { return piece * length; }
  std::int64_t end(std::int64_t piece) const { return std::min(size, (piece + 1) * length); }

  std::int64_t size;
  std::int64_t length;
  std::int64_t count;
};

/// Calls `visit(first, count)` for each block of at most `block` items in [begin, end).
template <class Visit>
void for_each_block(std::int64_t begin, std::int64_t end, std::int64_t block, Visit visit) {
  for (std::int64_t first = begin; first < end; first += block) visit(first, std::min(block, end - first));
}

/// Splits [first, first + count) into Pieces, and calls `visit(begin, end, worker)` for them in parallel.
template <class Visit>
void for_each_piece(std::int64_t first, std::int64_t count, int workers, Visit visit) {
  if (workers == 1) return visit(first, first + count, 0);
  const Pieces pieces(count, workers);
  parallel_for(pieces.count, workers, [&](std::int64_t piece, int worker) {
    visit(first + pieces.begin(piece), first + pieces.end(piece), worker);
  });
}

}  // namespace ogive::cpu
