// Counts samples that have been sorted into buckets (partition.hpp), with a counter for each place in shared
// memory. Limited by shared-memory atomics, and by flushing the counters.

#include "histogram/gpu/operations.hpp"
#include "histogram/gpu/sorter.hpp"

namespace ogive::gpu {

struct CountBuckets {
  static constexpr std::uint32_t max_group_size = 1024;
  /// How many loads a work-item issues before it uses the first, to hide memory latency.
  static constexpr std::uint32_t depth = 4;

  SortedTiles sorted;
  std::uint64_t* counts;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    auto* counters = shared_array<std::uint32_t>(group);
    for_each_share(group, sorted, 1, [&](const BucketShare& share) {
      fill_shared(group, counters, sorted.buckets.places, 0);
      group.barrier();
      share.for_each_run(group, depth * 3 / 2,
                         [&](SortedTiles::Run run, std::uint32_t member, std::uint32_t team_size) {
                           count_run<Group>(run, member, team_size, counters);
                         });
      group.barrier();
      for (std::uint32_t place = group.item(); place < sorted.buckets.places; place += group.size()) {
        if (counters[place] != 0)
          Group::add_global(counts + sorted.buckets.cell(share.bucket, place), counters[place]);
      }
      group.barrier();
    });
  }

  template <class Group>
  OGIVE_DEVICE void count_run(SortedTiles::Run run, std::uint32_t member, std::uint32_t team_size,
                              std::uint32_t* counters) const {
    constexpr std::uint32_t n = SortedTiles::pack;
    const std::uint32_t end = run.end_pack();
    OGIVE_NO_UNROLL
    for (std::uint32_t i = run.first_pack() + member; i < end; i += depth * team_size) {
      Words loaded[depth];
      OGIVE_UNROLL
      for (std::uint32_t k = 0; k < depth; ++k)
        loaded[k] = load_once(sorted.places + detail::lesser(i + k * team_size, end - 1));
      OGIVE_UNROLL
      for (std::uint32_t k = 0; k < depth; ++k) {
        if (i + k * team_size >= end) break;
        const auto places = unpack<std::uint16_t>(loaded[k]);
        OGIVE_UNROLL
        for (std::uint32_t j = 0; j < n; ++j) {
          if (run.has((i + k * team_size) * n + j)) Group::add_shared(counters + places.values[j], 1);
        }
      }
    }
  }
};

void count_buckets(Submission& submission, const detail::HistogramJob& job,
                   const detail::PartitionStrategy& strategy, std::uint64_t* counts, bool clear) {
  Sorter sorter(submission, job, strategy);
  if (clear) submission.zero(counts, job.cells() * sizeof *counts);
  for (std::int64_t first = 0; first < job.samples();) {
    first += sorter.sort(first, job.samples());
    submission.launch(strategy.totalling, CountBuckets{sorter.sorted(), counts});
  }
}

}  // namespace ogive::gpu
