#include "histogram/gpu/sorter.hpp"

#include <algorithm>

namespace ogive::gpu {

std::optional<detail::PartitionStrategy> Sorter::choose(const Submission& submission,
                                                        const detail::PartitionProblem& problem) {
  detail::Tuning tuning = submission.tuning();
  // Asking for the kernel's limit may compile it, which a job that is not partitioned should not pay for.
  if (!detail::choose_partition(problem, tuning)) return std::nullopt;
  with_float64_support(submission, [&](auto float64) {
    tuning.sort_group_size =
        std::min(tuning.sort_group_size, submission.group_limit<SortTiles<decltype(float64)::value>>());
  });
  return detail::choose_partition(problem, tuning);
}

Sorter::Sorter(Submission& submission, const detail::HistogramJob& job,
               const detail::PartitionStrategy& strategy, std::span<const detail::FlatArray> payloads)
    : submission_(submission),
      strategy_(strategy),
      finder_(submission, job.axes, job.masks, payloads, payloads.size() * sizeof(Payload)),
      passes_(job, job.batches.parts),
      payloads_(submission.host_memory()) {
  const std::int64_t positions = std::int64_t{strategy.tiles} * strategy.tile_size;
  const std::int64_t buckets = strategy.buckets.count();
  sorted_ = {strategy.buckets,
             strategy.tile_size,
             strategy.tiles,
             submission.scratch<Words>(positions / SortedTiles::pack),
             submission.scratch<SortedTiles::Run>(strategy.tiles * buckets),
             submission.scratch<SortedTiles::BucketSize>(buckets)};
  payloads_.reserve(payloads.size());
  for (const detail::FlatArray& array : payloads) {
    const std::int64_t per_load = sizeof(Words) / Payload::sorted_width(array.elements.width);
    payloads_.push_back({{}, submission.scratch<Words>(positions / per_load)});
  }
}

std::int64_t Sorter::sort(std::int64_t first, std::int64_t end) {
  const std::int64_t tile_size = strategy_.tile_size;
  submission_.zero(sorted_.sizes, strategy_.buckets.count() * sizeof *sorted_.sizes);
  std::int64_t done = 0;
  for (std::uint32_t tiles = 0; tiles < strategy_.tiles && first + done < end;) {
    const std::int64_t count =
        std::min({finder_.block(), end - first - done, (strategy_.tiles - tiles) * tile_size});
    const auto filled = static_cast<std::uint32_t>(detail::ceil_div(count, tile_size));
    finder_.seek(first + done, count);
    for (std::size_t i = 0; i < payloads_.size(); ++i) payloads_[i].from = finder_.other(i);
    Grid grid = strategy_.sorting;
    grid.groups = std::min(grid.groups, filled);
    const CellSource source = finder_.source(passes_, grid, std::as_bytes(std::span(payloads_)));
    with_float64_support(submission_, [&](auto float64) {
      submission_.launch(grid, SortTiles<decltype(float64)::value>{
                                   source, static_cast<std::uint32_t>(count), strategy_.copies,
                                   static_cast<std::uint32_t>(payloads_.size()), tiles, sorted_});
    });
    tiles += filled;
    done += count;
  }
  return done;
}

}  // namespace ogive::gpu
