#pragma once

// Prepares the Source (cell_source.hpp) of a job's cells. In general, one small kernel for each coordinate or
// mask writes a block of cells to scratch, which stays in the L2 cache, and the counting or summing kernel
// reads them. So N sample types and M kinds of total need N + M kernels. Common cases are fused instead.

#include <functional>
#include <span>
#include <vector>

#include "axis/gpu/resident_plan.hpp"
#include "histogram/gpu/cell_stages.hpp"

namespace ogive::gpu {

/// Gives kernels an array of any layout, a block at a time: in place, or through a copy if it is on the host.
class BlockReader {
 public:
  BlockReader(Submission& submission, const detail::FlatArray& array, std::int64_t block);

  ElementRun run(std::int64_t first, std::int64_t count) const;

 private:
  Submission* submission_;
  Operand operand_;
  std::byte* copy_;
};

/// Launches the kernels that write a block of cells to scratch. The constructor allocates all the scratch.
class CellFinder {
 public:
  CellFinder(Submission& submission, std::span<const detail::Binning> axes,
             std::span<const detail::Mask> masks, std::int64_t samples);

  /// The most samples in one call of `find`: a multiple of samples_per_load.
  std::int64_t block() const { return block_; }

  /// With no axes, a sample that the masks keep has cell 0.
  StoredCells find(const CellOrigin& origin, std::int64_t count, std::uint32_t none) const;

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

/// The samples in one launch: `most`, capped by the tuning and rounded down to one or more whole loads.
inline std::int64_t whole_loads(const detail::Tuning& tuning, std::int64_t most) {
  return std::max<std::int64_t>(1, std::min(most, tuning.batch_samples) / samples_per_load) *
         samples_per_load;
}

/// Whether an array is contiguous, on the device, and aligned for loads of `samples_per_load` elements.
inline bool is_loadable(const detail::FlatArray& array) {
  const auto address = reinterpret_cast<std::uintptr_t>(array.elements.data);
  return array.array->device() != Device{} && array.elements.dense() &&
         address % std::min<int>(16, samples_per_load * array.elements.width) == 0;
}

/// How a launch numbers a job's cells: within each part, or (`flat`) across all parts.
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

  GroupShares shares(std::int64_t first, std::int64_t count, std::uint32_t readers) const {
    const auto size = static_cast<std::uint32_t>(count);
    return {first, size, detail::round_up(detail::ceil_div(size, readers), samples_per_load),
            flat ? job.samples() : job.batches.part_size};
  }

  const detail::HistogramJob& job;
  bool flat;
  std::uint32_t cells;
};

/// Whether FusedCells<Sample, D> can find a job's cells.
template <class Sample, int D>
bool can_fuse(const detail::HistogramJob& job) {
  return job.axes.size() == D && job.masks.empty() &&
         std::ranges::all_of(job.axes, [](const detail::Binning& axis) {
           const DType dtype = axis.samples.dtype();
           return !axis.given && is_loadable(axis.samples) &&
                  (sizeof(Sample) == 1 ? size_of(dtype) == 1 : dtype == dtype_of<Sample>);
         });
}

/// Makes the FusedCells of a job for which can_fuse holds, starting at any sample.
template <class Sample, int D>
class CellFuser {
 public:
  CellFuser(Submission& submission, const detail::HistogramJob& job) : numbering_(job, false) {
    for (int d = 0; d < D; ++d) {
      const detail::Binning& binning = job.axes[d];
      const auto plan = device_plan<Sample>(submission, binning);
      source_.samples[d] = reinterpret_cast<const Sample*>(submission.operand(binning.samples).elements.data);
      source_.axes[d] = {plan.locator, binning.rule(plan.map)};
    }
    source_.none = job.part_cells();
  }

  FusedCells<Sample, D> from(std::int64_t first) const {
    FusedCells<Sample, D> source = source_;
    for (const Sample*& samples : source.samples) samples += first;
    source.starts = numbering_.origin(first).channels;
    return source;
  }

 private:
  Numbering numbering_;
  FusedCells<Sample, D> source_{};
};

}  // namespace ogive::gpu
