#pragma once

// The host's side of cell_source.hpp: makes the descriptors of a job's arrays for each launch.

#include <cstdint>
#include <memory_resource>
#include <span>
#include <type_traits>
#include <vector>

#include "histogram/gpu/cell_source.hpp"
#include "histogram/job.hpp"
#include "runtime/gpu/submission.hpp"

namespace ogive::gpu {

/// How a job's parts are grouped into passes.
struct Passes {
  Passes() = default;
  Passes(const detail::HistogramJob& job, std::int64_t parts_in_each)
      : batches(job.batches),
        channel_cells(job.channel_cells),
        parts(parts_in_each),
        cells(job.part_cells() * static_cast<std::uint32_t>(parts)),
        size(batches.part_size * parts) {}

  CellOrigin origin(std::int64_t first) const;

  /// Equal shares of `count` samples from `first`, each a multiple of `unit` samples.
  GroupShares shares(std::int64_t first, std::int64_t count, std::uint32_t readers,
                     std::int64_t unit = Tile::full_step) const {
    return {first, static_cast<std::uint32_t>(count),
            static_cast<std::uint32_t>(detail::round_up(detail::ceil_div(count, readers), unit)), size, 0};
  }

  /// The same, but the work-groups of `grid` take turns if they can. A hash table of hot cells does better
  /// without that on sorted samples, and so does a work-group of one work-item, on a CPU device.
  GroupShares turns(std::int64_t first, std::int64_t count, const Grid& grid,
                    std::uint32_t windows = 1) const {
    GroupShares found = shares(first, count, grid.groups / windows);
    if (grid.group_size > 1 && first / size == (first + count - 1) / size)
      found.turns = grid.groups / windows;
    return found;
  }

  detail::Batches batches;
  std::uint32_t channel_cells = 1;
  std::int64_t parts = 1;
  std::uint32_t cells = 1;
  std::int64_t size = INT64_MAX;  ///< in samples
};

/// Whether an ArrayReader can describe the array where it is.
bool is_read_in_place(const Operand& operand);
/// The reader of the elements from `first` on.
ArrayReader reader_of(const detail::Elements& elements, DType dtype, std::int64_t first);

/// Makes a CellSource for each block of a job's samples. The constructor allocates all the scratch.
class CellFinder {
 public:
  /// `others` are more arrays that the kernel reads, through descriptors of `other_bytes` in all.
  CellFinder(Submission& submission, std::span<const detail::Binning> axes,
             std::span<const detail::Mask> masks, std::span<const detail::FlatArray> others = {},
             std::size_t other_bytes = 0);

  /// The most samples in one launch.
  std::int64_t block() const { return block_; }

  /// The queue's tuning, less the shared memory that the descriptors take.
  detail::Tuning tuning() const;

  /// A grid for a kernel that reads `count` samples and keeps no counters.
  Grid grid_over(std::int64_t count, std::uint32_t samples_per_item) const;

  /// Selects the samples of the next launch, and copies those that kernels cannot read in place. Throws on an
  /// interrupt.
  void seek(std::int64_t first, std::int64_t count);

  /// The reader of one of `others`, for the selected samples.
  const ArrayReader& other(std::size_t number) const {
    return inputs_[columns_.size() + masks_.size() + number].reader;
  }

  /// The source for the selected samples. Adds the shared memory that it uses to `grid`.
  CellSource source(const Passes& passes, Grid& grid, std::span<const std::byte> other_descriptors = {});

 private:
  struct Input {
    Operand operand;
    const ArrayView* array;
    std::byte* staged;  ///< scratch for a block of the array, or null if it is read in place
    bool is_repeat;     ///< whether an earlier input is the same array, and fills `staged`
    ArrayReader reader;
    const detail::Wrap* wrap = nullptr;  ///< if it is the samples of a circular axis
    std::uint64_t* wrapped = nullptr;    ///< scratch for a block of them, which kernels read instead
  };

  void add_input(const detail::FlatArray& array);
  std::uint32_t descriptor_bytes() const { return descriptor_words_ * sizeof(std::uint64_t); }

  Submission& submission_;
  std::int64_t block_;
  std::pmr::vector<Input> inputs_;  ///< the columns, the masks and the others
  std::pmr::vector<Column> columns_;
  std::pmr::vector<std::uint32_t> guide_sizes_;
  std::span<const detail::Mask> masks_;
  std::uint32_t descriptor_words_;
  std::pmr::vector<std::uint64_t> words_;
  std::uint64_t* stored_ = nullptr;
  std::int64_t first_ = 0;
  std::int64_t count_ = 0;
};

/// Calls `visit` with a bool_constant that says whether the kernel may use float64.
template <class Visit>
void with_float64_support(const Submission& submission, Visit visit) {
  if constexpr (Stream::may_lack_float64) {
    if (!submission.tuning().limits.float64) return visit(std::false_type{});
  }
  visit(std::true_type{});
}

}  // namespace ogive::gpu
