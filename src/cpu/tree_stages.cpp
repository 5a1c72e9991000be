#include "kde/tree_stages.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "cpu/simd_tree.hpp"
#include "cpu/stages.hpp"

namespace ogive::cpu {
namespace {

using detail::Entry;

/// In the units of Tuning::thread_grain: moving one entry, and one query's walk where samples are sparse.
constexpr std::int64_t entry_cost = 8;
constexpr std::int64_t walk_cost = 1024;

void run_step(const detail::SplitNodes& step, const Resources& resources) {
  const std::int64_t nodes = std::int64_t{1} << step.level;
  const int workers = resources.workers_for(step.shape.count * entry_cost);
  const std::int64_t pieces = std::min<std::int64_t>(nodes, std::int64_t{16} * workers);
  parallel_for(pieces, workers, [&](std::int64_t piece, int) {
    for (std::int64_t k = nodes * piece / pieces; k < nodes * (piece + 1) / pieces; ++k) {
      const auto child = [&](int i) {
        return step.entries + step.shape.begin(2 * (nodes + k) + i, step.level + 1);
      };
      std::nth_element(child(0), child(1), child(2));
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
  for_each_piece(0, step.count, resources.workers_for(step.count * walk_cost),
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
