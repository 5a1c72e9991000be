// The tree stages on a GPU, where splitting and sorting both use a bitonic sort.

#include "kde/tree/stages.hpp"

#include "core/interrupt.hpp"
#include "kde/gpu/operations.hpp"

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

/// One query may take seconds, so the kernel itself polls for an interrupt.
void run_step(Submission& submission, detail::WalkTree walk) {
  if (detail::interruptible()) walk.stop = submission.errors();
  run_tasks(submission, walk);
}

/// A work-item for each query of a tile. They all walk alike, so a warp does not diverge. D is at least the
/// dimensions.
template <int D>
struct WalkWithEachQuery {
  detail::WalkTiles job;

  OGIVE_PORTABLE std::int64_t tasks() const { return job.count * detail::WalkTiles::gpu_tile; }

  template <class Group>
  OGIVE_DEVICE void run(std::int64_t task) const {
    const std::int64_t tile = task / detail::WalkTiles::gpu_tile;
    const std::int64_t place = job.first_query(tile) + task % detail::WalkTiles::gpu_tile;
    if (place >= job.end_query(tile)) return;
    const std::int64_t index = job.entries[place].index;
    double query[D];
    OGIVE_UNROLL
    for (int j = 0; j < D; ++j) query[j] = j < job.tree.dimensions ? job.queries.point(index)[j] : 0;
    double sum = 0;
    const bool taken = job.walk<Group, D>(tile, [&](const detail::Sources& sources) {
      job.with_profile([&](auto kernel, auto real) {
        sum += sum_of<Group, decltype(real)>(decltype(kernel)::value, query, sources);
      });
    });
    job.finish<Group>(index, taken, sum);
  }

  template <class Group, class Real>
  OGIVE_DEVICE Real sum_of(Kernel kernel, const double (&query)[D], const detail::Sources& sources) const {
    const auto d = static_cast<int>(job.tree.dimensions);
    double from_origin[D];
    OGIVE_UNROLL
    for (int j = 0; j < D; ++j)
      from_origin[j] = query[j] - (sources.origin != nullptr && j < d ? sources.origin[j] : 0);
    const double stretch = job.tree.scale * job.tree.scale;
    Real sum = 0;
    for (int i = 0; i < sources.count; ++i) {
      double square = 0;
      OGIVE_UNROLL
      for (int j = 0; j < D; ++j) {
        if (j >= d) break;
        const double difference = sources.rows[j * sources.pitch + i] - from_origin[j];
        square = Group::fma(difference, difference, square);
      }
      if (job.tree.stretched) square *= sources.rows[(d + 1) * sources.pitch + i];
      const Real term =
          detail::height(detail::ScalarOps<Group, Real>{}, kernel, static_cast<Real>(square * stretch));
      sum += sources.weighted ? term * static_cast<Real>(sources.rows[d * sources.pitch + i]) : term;
    }
    return sum;
  }
};

void run_step(Submission& submission, detail::WalkTiles walk) {
  if (detail::interruptible()) walk.stop = submission.errors();
  if (walk.tree.dimensions <= 2) return run_tasks(submission, WalkWithEachQuery<2>{walk});
  if (walk.tree.dimensions <= 4) return run_tasks(submission, WalkWithEachQuery<4>{walk});
  run_tasks(submission, WalkWithEachQuery<detail::max_tile_dimensions>{walk});
}

void run_step(Submission& submission, const auto& step) {
  run_tasks(submission, step);
}

}  // namespace

void run(Submission& submission, const detail::TreeStage& stage) {
  std::visit([&](const auto& step) { run_step(submission, step); }, stage.step);
}

}  // namespace ogive::gpu
