// The tree stages on the CPU.

#include "kde/tree/stages.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "kde/cpu/operations.hpp"
#include "kde/tree/cpu/simd_tree.hpp"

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

/// A counting sort.
void run_step(const detail::SortEntries& step, const Resources& /*resources*/) {
  const std::vector<Entry> unsorted(step.entries, step.entries + step.count);
  std::vector<std::int64_t> next(step.keys + 1);
  for (const Entry& entry : unsorted) ++next[static_cast<std::size_t>(entry.key) + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  for (const Entry& entry : unsorted) step.entries[next[static_cast<std::size_t>(entry.key)]++] = entry;
}

void run_step(const detail::WalkTree& step, const Resources& resources) {
  // At worst a query visits every sample.
  const std::int64_t queries = 1 + terms_per_poll / (step.tree.shape.count * step.tree.dimensions + 1);
  for_each_polled(step.count, queries, resources.workers_for(step.count * walk_cost),
                  [&](std::int64_t begin, std::int64_t end, int) { simd_walk(step, begin, end); });
}

template <class Step>
void run_step(const Step& step, const Resources& resources) {
  std::int64_t points = 1;
  if (std::is_same_v<Step, detail::ListPoints>) points = detail::ListPoints::tile_size;
  if (std::is_same_v<Step, detail::FitLeaves> || std::is_same_v<Step, detail::KeySamples>)
    points = detail::TreeShape::max_leaf_size;
  run_tasks(step, resources, points * entry_cost);
}

}  // namespace

void run(const detail::TreeStage& stage, const Resources& resources) {
  std::visit([&](const auto& step) { run_step(step, resources); }, stage.step);
}

}  // namespace ogive::cpu
