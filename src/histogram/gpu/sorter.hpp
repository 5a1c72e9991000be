#pragma once

// The host's side of partition.hpp: sorts a job's samples, as many at a time as the scratch holds.

#include <cstdint>
#include <optional>
#include <span>

#include "histogram/gpu/cell_finder.hpp"
#include "histogram/gpu/strategy.hpp"

namespace ogive::gpu {

class Sorter {
 public:
  /// choose_partition, within this device's limits for the sorting kernel.
  static std::optional<detail::PartitionStrategy> choose(const Submission& submission,
                                                         const detail::PartitionProblem& problem);

  /// Allocates all the scratch. `payloads` are sorted along with the samples.
  Sorter(Submission& submission, const detail::HistogramJob& job, const detail::PartitionStrategy& strategy,
         std::span<const detail::FlatArray> payloads = {});

  /// Sorts samples from `first` on, up to `end` at most, and returns how many.
  std::int64_t sort(std::int64_t first, std::int64_t end);

  const SortedTiles& sorted() const { return sorted_; }
  const Words* payload(std::size_t number) const { return payloads_[number].sorted; }

 private:
  Submission& submission_;
  detail::PartitionStrategy strategy_;
  CellFinder finder_;
  Passes passes_;
  SortedTiles sorted_;
  std::pmr::vector<Payload> payloads_;
};

}  // namespace ogive::gpu
