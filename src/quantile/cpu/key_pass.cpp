// A pass of a quantile search on the CPU. The first is limited by an increment for each sample. In the others
// most samples are dismissed by a few comparisons, or else by one bit, that of their slot in the first.

#include <algorithm>
#include <atomic>
#include <vector>

#include "core/storage.hpp"
#include "histogram/cpu/simd_histogram.hpp"
#include "quantile/cpu/key_blocks.hpp"
#include "quantile/cpu/operations.hpp"
#include "system/intrinsics.hpp"

namespace ogive::cpu {
namespace {

using detail::KeyPass;
using detail::PassKind;

/// The first pass increments so many counters between prefetches, and looks so far past its block.
constexpr int group = 8;
constexpr std::size_t prefetch_bytes = 4096;

struct Shared {
  static std::uint32_t fetch_add_global(std::uint32_t* to, std::uint32_t n) {
    return std::atomic_ref(*to).fetch_add(n, std::memory_order_relaxed);
  }
};

/// One thread's share of a pass, with its own counts and extremes.
template <class Key>
class Worker {
 public:
  Worker(const detail::KeyPassJob& job, bool is_alone)
      : job_(job),
        pass_(job.pass),
        none_(job.samples.cells.part_cells()),
        is_alone_(is_alone),
        // A sample in no cell is counted in the slots after those of its part, unless they are another
        // part's.
        counts_(pass_.kind == PassKind::count ? pass_.counters + job.scale.slots : 0),
        extremes_(pass_.kind == PassKind::collect ? 0 : 2 * pass_.bracket_count) {}

  void add(const KeyBlock<Key>& block) {
    if (pass_.kind == PassKind::label) return label(block, slots_of(block));
    pass_.bracket_count == 0 ? count_slots(block, slots_of(block)) : visit_brackets(block);
  }

  void flush() const {
    for (std::size_t i = 0; !counts_.empty() && i < pass_.counters; ++i) pass_.counts[i] += counts_[i];
    auto* all = static_cast<std::byte*>(pass_.extremes);
    for (const Key key : extremes_) {
      detail::store(all, std::max(key, detail::load<Key>(all, false)), false);
      all += sizeof(Key);
    }
  }

 private:
  Block<std::uint32_t> slots_of(const KeyBlock<Key>& block) const {
    Block<std::uint32_t> slots;
    simd_find_slots(job_.scale, sizeof(Key) == 8, block.keys.data(), block.count, block.cells.data(),
                    slots.data());
    return slots;
  }

  void count_slots(const KeyBlock<Key>& block, const Block<std::uint32_t>& slots) {
    std::uint64_t* counts = &counts_[block.origin * job_.scale.slots];
    const std::int64_t count = block.count;
    std::int64_t i = 0;
    if (block.origin + none_ == pass_.cells) {
      const detail::Elements& values = job_.samples.values.elements;
      const std::byte* ahead = values.at(block.first + count - 1) + prefetch_bytes;
      const std::int64_t stride = values.strides[0];
      for (; i + group <= count; i += group) {
        detail::prefetch(ahead + i * stride);  // memory would otherwise be idle
        detail::prefetch(ahead + (i + group / 2) * stride);
        std::uint32_t differences = 0;
        for (int k = 0; k < group; ++k) differences |= slots[i + k] ^ slots[i];
        if (differences == 0) {  // each increment would wait for the one before
          counts[slots[i]] += group;
          continue;
        }
#pragma GCC unroll 8
        for (int k = 0; k < group; ++k) ++counts[slots[i + k]];
      }
    }
    for (; i < count; ++i) counts[slots[i]] += block.cells[i] != none_ ? 1 : 0;
  }

  void visit_brackets(const KeyBlock<Key>& block) {
    Block<std::uint32_t> hits;
    const std::size_t hit_count =
        pass_.cells == 1 && pass_.bracket_count <= max_compared_brackets
            ? simd_find_bracketed({pass_.brackets.all, pass_.bracket_count}, sizeof(Key) == 8,
                                  block.keys.data(), block.count, hits.data())
            : simd_find_wanted(pass_.wanted, block.origin * job_.scale.slots, none_ * job_.scale.slots,
                               slots_of(block).data(), block.count, hits.data());
    for (const std::uint32_t i : std::span(hits.data(), hit_count)) {
      if (block.cells[i] == none_) continue;
      const std::uint32_t counter = visit(block.origin + block.cells[i], block.keys[i]);
      if (counter < pass_.counters) ++counts_[counter];
    }
  }

  std::uint32_t visit(std::uint32_t cell, Key key) {
    const auto widen = [&](std::size_t number, Key) {
      extremes_[2 * number] = std::max(extremes_[2 * number], key);
      extremes_[2 * number + 1] = std::max<Key>(extremes_[2 * number + 1], ~key);
    };
    return is_alone_ ? pass_.visit<Unshared>(pass_.brackets, cell, key, widen)
                     : pass_.visit<Shared>(pass_.brackets, cell, key, widen);
  }

  void label(const KeyBlock<Key>& block, const Block<std::uint32_t>& slots) {
    const detail::Elements& from = job_.samples.weights->elements;
    const std::int64_t done = block.first - job_.begin;
    detail::gather(from, block.first, block.count, pass_.weights + done * from.width);
    for (std::int64_t i = 0; i < block.count; ++i) {
      const bool is_nan = block.keys[i] < job_.scale.first_number;
      std::uint32_t& label = pass_.labels[done + i];
      if (block.cells[i] != none_ && pass_.bracket_count == 0)
        label = block.origin * job_.scale.slots + slots[i];
      if (block.cells[i] != none_ && pass_.bracket_count != 0 && !is_nan)
        label = visit(block.origin + block.cells[i], block.keys[i]);
      if (is_nan || label == pass_.counters)
        detail::store_bits(pass_.weights, done + i, from.width, pass_.unit_weight);
    }
  }

  const detail::KeyPassJob& job_;
  const KeyPass& pass_;
  std::uint32_t none_;
  bool is_alone_;
  std::vector<std::uint64_t> counts_;
  std::vector<Key> extremes_;
};

}  // namespace

void pass_over_keys(const detail::KeyPassJob& job, const Resources& resources) {
  const KeyPass& pass = job.pass;
  const std::int64_t size = job.end - job.begin;
  // Each worker needs enough samples to repay its tables.
  const std::int64_t table =
      (pass.kind == PassKind::count ? pass.counters : 0) + std::int64_t{2} * pass.bracket_count + 1;
  const int workers =
      static_cast<int>(std::clamp<std::int64_t>(size / table / 256, 1, resources.workers_for(8 * size)));
  const CellFinder finder(job.samples.cells, resources.memory);
  if (pass.kind == PassKind::label) {
    std::fill_n(pass.labels, size, pass.counters);
    std::fill_n(pass.weights, size * job.samples.weights->elements.width, std::byte{});
  }
  detail::with_key(job.samples.values.dtype(), [&]<class Key>(Key) {
    std::vector<Worker<Key>> team;
    team.reserve(workers);
    for (int i = 0; i < workers; ++i) team.emplace_back(job, workers == 1);
    for_each_piece(job.begin, size, workers, [&](std::int64_t begin, std::int64_t end, int worker) {
      for_each_key_block<Key>(job.samples, finder, begin, end,
                              [&](const KeyBlock<Key>& block) { team[worker].add(block); });
    });
    for (const Worker<Key>& worker : team) worker.flush();
  });
}

}  // namespace ogive::cpu
