#pragma once

// Prepares the Source (cell_source.hpp) of a job's cells. In general, one small kernel for each coordinate or
// mask writes a block of cells to scratch, which stays in the L2 cache, and the counting or summing kernel
// reads them. So N sample types and M kinds of total need N + M kernels. Common cases are fused instead.

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "histogram/gpu/cell_source.hpp"
#include "histogram/gpu/device_plan.hpp"
#include "numeric/elements.hpp"

namespace ogive::gpu {

/// The elements of a device array, from index `first` on.
struct ElementRun {
  detail::Elements elements;
  std::int64_t first;

  OGIVE_DEVICE const std::byte* at(std::int64_t i) const { return elements.at(first + i); }

  template <class T>
  OGIVE_DEVICE T read(std::int64_t i) const {
    return elements.aligned && !elements.swapped ? *reinterpret_cast<const T*>(at(i))
                                                 : detail::load<T>(at(i), elements.swapped);
  }
};

/// The first cell of each sample's histogram, to which the axes add their indices.
struct CellOrigin {
  ChannelStarts channels;
  std::int64_t first;
  std::int64_t part_size;
  std::uint32_t part_stride;  ///< zero if cells are numbered within their part

  OGIVE_DEVICE std::uint32_t of(std::uint32_t i) const {
    std::uint32_t cell[1];
    channels.find(i, cell);
    return part_stride == 0 ? cell[0]
                            : cell[0] + static_cast<std::uint32_t>((first + i) / part_size) * part_stride;
  }
};

/// Adds one axis's indices to a block of cells. Needs a work-item for every `samples_per_load` samples.
template <class Sample>
struct AddCoordinate {
  static constexpr std::uint32_t max_group_size = 256;

  ElementRun samples;
  std::uint32_t count;
  BinnedAxis<Sample> axis;
  const detail::Locator<detail::ValueOf<Sample>>* fitted;  ///< if not null, replaces axis.locator
  bool is_first;
  CellOrigin origin;
  std::uint32_t none;
  std::uint32_t* cells;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    const std::uint32_t start = group.index() * group.size() * samples_per_load + group.item();
    if (start >= count) return;
    Pack<Sample, samples_per_load> pack;
    std::uint32_t found[samples_per_load];
    OGIVE_UNROLL
    for (std::uint32_t k = 0; k < samples_per_load; ++k) {
      const std::uint32_t i = start + k * group.size() < count ? start + k * group.size() : start;
      pack.values[k] = samples.read<Sample>(i);
      found[k] = is_first ? origin.of(i) : cells[i];
    }
    BinnedAxis<Sample> current = axis;
    if (fitted != nullptr) current.locator = *fitted;
    current.add_indices(pack, none, found);
    OGIVE_UNROLL
    for (std::uint32_t k = 0; k < samples_per_load; ++k) {
      if (start + k * group.size() < count) cells[start + k * group.size()] = found[k];
    }
  }
};

struct ApplyMask {
  static constexpr std::uint32_t max_group_size = 256;

  ElementRun flags;
  std::uint32_t count;
  bool keeps;
  std::uint32_t none;
  std::uint32_t* cells;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    for_each_index(group, count, [&](std::int64_t i) {
      if ((flags.read<std::uint8_t>(i) != 0) != keeps) cells[i] = none;
    });
  }
};

/// Writes the cells of a single axis as the indices that digitize returns.
struct WriteIndices {
  static constexpr std::uint32_t max_group_size = 256;

  const std::uint32_t* cells;
  std::uint32_t count;
  detail::IndexRule rule;
  bool from_end;
  std::int64_t* indices;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    for_each_index(group, count, [&](std::int64_t i) { indices[i] = rule.index(cells[i], from_end); });
  }
};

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
  return std::max<std::int64_t>(1, std::min(most, tuning.samples_per_flush) / samples_per_load) *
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
