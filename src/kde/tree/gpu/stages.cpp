// The tree stages on a GPU, where splitting and sorting both use a bitonic sort.

#include "kde/tree/stages.hpp"

#include "kde/gpu/operations.hpp"
#include "kde/tree/gpu/tile_sums.hpp"

namespace ogive::gpu {
namespace {

using detail::Entry;

/// Passes of a bitonic sort of each node at one level. A node is padded to 2^bits positions. The padding
/// counts as greatest and never moves, since every comparison puts the lesser entry first. Pass `step` stays
/// within runs of 2^(step + 1) positions, so a work-group does all the short passes on its own tile, and each
/// long pass is a launch. Limited by cache bandwidth.
struct SortPasses {
  static constexpr std::uint32_t max_group_size = 256;
  static constexpr int tile_bits = 11;
  static constexpr std::int64_t tile_pairs = std::int64_t{1} << (tile_bits - 1);

  detail::SplitNodes nodes;
  int bits;
  int first_merge;
  int last_merge;
  int top_step;
  int bottom_step;

  OGIVE_PORTABLE std::int64_t pairs() const { return std::int64_t{1} << (nodes.level + bits - 1); }

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    for (std::int64_t first = group.index() * tile_pairs; first < pairs();
         first += group.count() * tile_pairs) {
      const std::int64_t end = detail::lesser(first + tile_pairs, pairs());
      for (int merge = first_merge; merge <= last_merge; ++merge) {
        for (int step = detail::lesser(merge - 1, top_step); step >= bottom_step; --step) {
          for (std::int64_t pair = first + group.item(); pair < end; pair += group.size())
            order(pair, merge, step);
          group.barrier();
        }
      }
    }
  }

  OGIVE_DEVICE void order(std::int64_t pair, int merge, int step) const {
    const std::int64_t half = std::int64_t{1} << step;
    const std::int64_t position = 2 * pair - (pair & (half - 1));
    const std::int64_t node = (std::int64_t{1} << nodes.level) + (position >> bits);
    const std::int64_t begin = nodes.shape.begin(node, nodes.level);
    const std::int64_t offset = position & ((std::int64_t{1} << bits) - 1);
    // The first pass of a merge compares its two sorted halves from the ends inwards.
    const std::int64_t partner = begin + (offset ^ (step == merge - 1 ? 2 * half - 1 : half));
    if (partner >= nodes.shape.begin(node + 1, nodes.level)) return;
    const Entry a = nodes.entries[begin + offset];
    const Entry b = nodes.entries[partner];
    if (b < a) {
      nodes.entries[begin + offset] = b;
      nodes.entries[partner] = a;
    }
  }
};

void run_step(Submission& submission, const detail::SplitNodes& nodes) {
  // The first node of a level is its longest.
  const int bits =
      detail::bit_width(nodes.shape.begin((std::int64_t{1} << nodes.level) + 1, nodes.level) - 1);
  if (bits == 0) return;
  const auto launch = [&](int first_merge, int last_merge, int top_step, int bottom_step) {
    const SortPasses passes{nodes, bits, first_merge, last_merge, top_step, bottom_step};
    submission.launch(
        grid_for(passes.pairs(), SortPasses::tile_pairs, detail::group_size(submission.tuning())), passes);
  };
  constexpr int tile_bits = SortPasses::tile_bits;
  launch(1, std::min(bits, tile_bits), tile_bits - 1, 0);
  for (int merge = tile_bits + 1; merge <= bits; ++merge) {
    for (int step = merge - 1; step >= tile_bits; --step) launch(merge, merge, step, step);
    launch(merge, merge, tile_bits - 1, 0);
  }
}

void run_step(Submission& submission, const detail::SortEntries& step) {
  run_step(submission, detail::SplitNodes{{step.count, 0}, 0, step.entries});
}

/// A work-item for each walk, or for every `spacing` of them.
template <class Walk>
struct PausingWalks {
  Walk walk;
  int spacing;
  Pauses<typename Walk::Place> pauses;

  OGIVE_PORTABLE std::int64_t tasks() const { return walk.tasks() * spacing; }
  template <class Group>
  OGIVE_DEVICE void run(std::int64_t item) const {
    const std::int64_t task = item / spacing;
    if (item % spacing != 0 || pauses.has_ended(task)) return;
    auto place = pauses.resumes ? pauses.places[task] : walk.template start<Group>(task);
    const bool ended = walk.template resume<Group>(task, place, pauses.allowance);
    pauses.template note<Group>(task, ended, place);
  }
};

/// Each of a trial's few walks gets a warp of its own, since walks that share one take turns.
template <class Walk>
void run_walks(Submission& submission, const Walk& walk, std::int64_t dimensions, bool is_trial) {
  const int spacing = is_trial ? 32 : 1;
  in_short_launches<typename Walk::Place>(
      submission, walk.tasks(), walk_allowance(submission, walk.tasks() * spacing, dimensions, true),
      [&](const auto& pauses) { run_tasks(submission, PausingWalks<Walk>{walk, spacing, pauses}); });
}

void run_step(Submission& submission, const detail::WalkTree& walk) {
  run_walks(submission, walk, walk.tree.dimensions, walk.trial != nullptr);
}

void run_step(Submission& submission, const detail::TryTiles& trial) {
  run_walks(submission, trial, trial.job.tree.dimensions, true);
}

void run_step(Submission& submission, detail::BoundSums bounds) {
  bounds.allowance = walk_allowance(submission, bounds.tasks(), bounds.tree.dimensions, true);
  run_tasks(submission, bounds);
}

void run_step(Submission& submission, const detail::WalkTiles& walk) {
  static_assert(detail::max_tile_dimensions == 8);
  switch (detail::round_up(walk.tree.dimensions, 2)) {
    case 2: return walk_tiles<2>(submission, walk);
    case 4: return walk_tiles<4>(submission, walk);
    case 6: return walk_tiles<6>(submission, walk);
    default: return walk_tiles<8>(submission, walk);
  }
}

void run_step(Submission& submission, const auto& step) {
  run_tasks(submission, step);
}

}  // namespace

void run(Submission& submission, const detail::TreeStage& stage) {
  std::visit([&](const auto& step) { run_step(submission, step); }, stage.step);
}

}  // namespace ogive::gpu
