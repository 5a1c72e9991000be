#pragma once

// Chooses and prepares the Source (ogive/gpu/cell_source.hpp) of a job's cells.

#include <functional>
#include <span>
#include <vector>

#include "axis/gpu/resident_plan.hpp"
#include "histogram/gpu/cell_stages.hpp"

namespace ogive::gpu {

/// An array of any layout that kernels read a block at a time: where it lies, or from a copy if on the host.
class BlockReader {
 public:
  BlockReader(Submission& submission, const detail::FlatArray& array, std::int64_t block);

  ElementRun run(std::int64_t first, std::int64_t count) const;

 private:
  Submission* submission_;
  Operand operand_;
  std::byte* copy_;
};

/// Finds cells into a block of scratch, all of which it allocates at the start.
class CellStager {
 public:
  CellStager(Submission& submission, std::span<const detail::Binning> axes,
             std::span<const detail::Mask> masks, std::int64_t samples);

  /// The most samples at a time: a multiple of samples_per_load.
  std::int64_t block() const { return block_; }

  /// With no axes, a sample that the masks keep has cell 0.
  StagedCells stage(const CellOrigin& origin, std::int64_t count, std::uint32_t none) const;

 private:
  using Step = std::function<void(const CellOrigin&, std::uint32_t count, std::uint32_t none)>;

  template <class Sample>
  void add_axis(const detail::Binning& binning);

  Submission& submission_;
  std::int64_t block_;
  std::uint32_t* cells_;
  bool has_axes_;
  std::vector<Step> steps_;
};

/// The most samples in one launch, as a multiple of samples_per_load.
inline std::int64_t whole_loads(const detail::Tuning& tuning, std::int64_t most) {
  return std::max<std::int64_t>(1, std::min(most, tuning.batch_samples) / samples_per_load) *
         samples_per_load;
}

/// Whether a kernel can take `samples_per_load` elements of an array at once.
inline bool loads_whole(const detail::FlatArray& array) {
  const auto address = reinterpret_cast<std::uintptr_t>(array.elements.data);
  return array.array->device() != Device{} && array.elements.dense() &&
         address % std::min<int>(16, samples_per_load * array.elements.width) == 0;
}

/// How a launch numbers the cells of a job: within each part, or as if all were one part.
struct Numbering {
  Numbering(const detail::HistogramJob& numbered, bool as_one_part)
      : job(numbered),
        flat(as_one_part && job.batches.parts > 1),
        cells(job.part_cells() * static_cast<std::uint32_t>(flat ? job.batches.parts : 1)) {}

  CellOrigin origin(std::int64_t first) const {
    const std::uint32_t channels = job.batches.channels;
    return {{channels, static_cast<std::uint32_t>(first % channels), job.channel_cells},
            first,
            job.batches.part_size,
            flat ? job.part_cells() : 0};
  }

  Stretch stretch(std::int64_t first, std::int64_t count, std::uint32_t takers) const {
    const auto size = static_cast<std::uint32_t>(count);
    return {first, size, detail::round_up(detail::ceil_div(size, takers), samples_per_load),
            flat ? job.samples() : job.batches.part_size};
  }

  const detail::HistogramJob& job;
  bool flat;
  std::uint32_t cells;
};

/// Whether a job's cells can be found by LocatedCells<Sample, D>.
template <class Sample, int D>
bool locates_as(const detail::HistogramJob& job) {
  return job.axes.size() == D && job.masks.empty() &&
         std::ranges::all_of(job.axes, [](const detail::Binning& axis) {
           const DType dtype = axis.samples.dtype();
           return !axis.given && loads_whole(axis.samples) &&
                  (sizeof(Sample) == 1 ? size_of(dtype) == 1 : dtype == dtype_of<Sample>);
         });
}

/// The Source of such a job's samples from `first` on.
template <class Sample, int D>
class Locating {
 public:
  Locating(Submission& submission, const detail::HistogramJob& job) : numbering_(job, false) {
    for (int d = 0; d < D; ++d) {
      const detail::Binning& binning = job.axes[d];
      const auto plan = resident_plan<Sample>(submission, binning);
      source_.samples[d] = reinterpret_cast<const Sample*>(submission.operand(binning.samples).elements.data);
      source_.axes[d] = {plan.locator, binning.rule(plan.map)};
    }
    source_.none = job.part_cells();
  }

  LocatedCells<Sample, D> from(std::int64_t first) const {
    LocatedCells<Sample, D> source = source_;
    for (const Sample*& samples : source.samples) samples += first;
    source.starts = numbering_.origin(first).channels;
    return source;
  }

 private:
  Numbering numbering_;
  LocatedCells<Sample, D> source_{};
};

}  // namespace ogive::gpu
