// The tree stages on the CPU.

#include "kde/tree/stages.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <span>

#include "kde/cpu/operations.hpp"
#include "kde/tree/cpu/simd_tree.hpp"
#include "runtime/cpu/scratch.hpp"

namespace ogive::cpu {
namespace {

using detail::Entry;

/// Costs in the units of Tuning::thread_grain: of moving one entry, and of one query's walk in sparse data.
constexpr std::int64_t entry_cost = 8;
constexpr std::int64_t walk_cost = 1024;
constexpr std::int64_t terms_per_poll = std::int64_t{1} << 26;

/// A branchless Lomuto partition: moves the entries that are less than `pivot` to the front.
Entry* partition(Entry* begin, const Entry* end, const Entry pivot) {
  Entry* less_end = begin;
  for (Entry* at = begin; at != end; ++at) {
    const int less = at->key < pivot.key ? 1 : 0;
    const int tied = at->key <= pivot.key ? 1 : 0;
    const int earlier = at->index < pivot.index ? 1 : 0;
    std::swap(*at, *less_end);
    less_end += less | (tied & earlier);
  }
  return less_end;
}

/// Quickselect with a sampled pivot: puts the lesser entries before `middle`. std::nth_element, which takes
/// twice as long, finishes short ranges and those left by repeated bad pivots.
void quickselect(Entry* begin, Entry* middle, Entry* end) {
  constexpr std::int64_t short_range = 8;
  constexpr std::int64_t long_range = 512;
  constexpr int max_rounds = 40;
  std::array<Entry, 31> drawn;
  for (int round = 0; round < max_rounds && end - begin > short_range; ++round) {
    const std::int64_t size = end - begin;
    if (size > points_per_poll) stop_if_asked();
    const std::int64_t count = size < long_range ? 3 : std::ssize(drawn);
    for (std::int64_t i = 0; i < count; ++i) drawn[i] = begin[(2 * i + 1) * size / (2 * count)];
    const auto pivot = drawn.begin() + 1 + (middle - begin) * (count - 2) / size;
    std::nth_element(drawn.begin(), pivot, drawn.begin() + count);
    Entry* cut = partition(begin, end, *pivot);
    if (cut == middle) return;
    (cut < middle ? begin : end) = cut;
  }
  std::nth_element(begin, middle, end);
}

void run_step(const detail::SplitNodes& step, const Resources& resources) {
  const std::int64_t nodes = std::int64_t{1} << step.level;
  const int workers = resources.workers_for(step.shape.count * entry_cost);
  const std::int64_t pieces = std::min<std::int64_t>(nodes, std::int64_t{16} * workers);
  parallel_for(pieces, workers, [&](std::int64_t piece, int) {
    stop_if_asked();
    for (std::int64_t k = nodes * piece / pieces; k < nodes * (piece + 1) / pieces; ++k) {
      const auto child = [&](int i) {
        return step.entries + step.shape.begin(2 * (nodes + k) + i, step.level + 1);
      };
      quickselect(child(0), child(1), child(2));
    }
  });
}

/// One pass of a radix sort: moves entries to `to` in the order of a digit of their keys. Returns each
/// digit's end.
std::span<const std::int64_t> distribute(std::span<const Entry> from, Entry* to, int shift,
                                         std::span<std::int64_t> next) {
  const auto digit = [&](const Entry& entry) {
    return static_cast<std::int64_t>(entry.key) >> shift & (std::ssize(next) - 1);
  };
  std::ranges::fill(next, 0);
  for (const Entry& entry : from) ++next[digit(entry)];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), std::int64_t{0});
  for (const Entry& entry : from) to[next[digit(entry)]++] = entry;
  return next;
}

/// Sorts entries by the low `bits` of their keys, from the highest digit down. The result is in `from` if
/// `stays`, and otherwise in `other`.
void radix_sort(Entry* from, Entry* other, std::int64_t count, int bits, bool stays, int workers) {
  constexpr std::int64_t unsorted_run = 12;
  constexpr int most_digit_bits = 10;
  if (count <= unsorted_run || bits == 0) {
    if (!stays) std::copy_n(from, count, other);
    return;
  }
  if (count > points_per_poll) stop_if_asked();
  const int digit_bits = std::min({bits, most_digit_bits, detail::bit_width(count / 4)});
  std::array<std::int64_t, 1 << most_digit_bits> room;
  const auto ends =
      distribute({from, from + count}, other, bits - digit_bits, std::span(room).first(1U << digit_bits));
  const auto sort_digit = [&](std::int64_t digit, int) {
    const std::int64_t begin = digit == 0 ? 0 : ends[digit - 1];
    radix_sort(other + begin, from + begin, ends[digit] - begin, bits - digit_bits, !stays, 1);
  };
  if (workers > 1) return parallel_for(std::ssize(ends), workers, sort_digit);
  for (std::int64_t digit = 0; digit < std::ssize(ends); ++digit) sort_digit(digit, 0);
}

void run_step(const detail::SortEntries& step, const Resources& resources) {
  const auto other = untouched_scratch<Entry>(step.count, resources.memory);
  radix_sort(step.entries, other.get(), step.count, detail::bit_width(step.keys - 1), true,
             resources.workers_for(step.count * entry_cost));
}

void run_step(const detail::WalkTiles& step, const Resources& resources) {
  const std::int64_t worst = step.tree.shape.count * step.tree.dimensions * detail::WalkTiles::cpu_tile;
  const int workers = resources.workers_for(step.count * walk_cost * detail::WalkTiles::cpu_tile);
  const std::int64_t run = std::clamp<std::int64_t>(terms_per_poll / worst, 1, 16);
  parallel_for(detail::ceil_div(step.count, run), workers, [&](std::int64_t index, int) {
    stop_if_asked();
    simd_walk(step, index * run, std::min(step.count, (index + 1) * run));
  });
}

void run_step(const detail::WalkTree& step, const Resources& resources) {
  // At worst a query visits every sample.
  const std::int64_t queries = 1 + terms_per_poll / (step.tree.shape.count * step.tree.dimensions + 1);
  for_each_polled(step.count, queries, resources.workers_for(step.count * walk_cost),
                  [&](std::int64_t begin, std::int64_t end, int) { simd_walk(step, begin, end); });
}

template <class Step>
void run_step(const Step& step, const Resources& resources) {
  constexpr bool takes_one_point =
      std::is_same_v<Step, detail::KeyQueries> || std::is_same_v<Step, detail::KeyAlongCurve>;
  run_tasks(step, resources, entry_cost * (takes_one_point ? 2 : detail::TreeShape::max_leaf_size));
}

}  // namespace

void run(const detail::TreeStage& stage, const Resources& resources) {
  std::visit([&](const auto& step) { run_step(step, resources); }, stage.step);
}

}  // namespace ogive::cpu
