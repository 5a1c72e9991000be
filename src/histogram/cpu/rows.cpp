#include "histogram/cpu/rows.hpp"

#include <algorithm>
#include <utility>

namespace ogive::cpu {
namespace {

/// Shorter rows are faster one weight at a time. Measured on Zen 3.
constexpr std::int64_t min_row_length = 8;
constexpr std::int64_t min_rows_per_place = 8;
/// A larger table is no faster than the usual pairs.
constexpr std::int64_t max_table_pairs = std::int64_t{1} << 20;
/// A half can take this many terms before it could overflow.
constexpr std::uint32_t max_additions = 1U << (62 - Pair::bits);

bool is_same_in_every_row(const detail::Elements& column, std::int64_t length) {
  return column.rank == 2 && column.extents[0] == length && column.strides[1] == 0;
}

bool is_same_along_rows(const detail::Elements& column, std::int64_t length) {
  return column.strides[0] == 0 && column.extents[0] % length == 0;
}

detail::FlatArray one_for_each_row(detail::FlatArray column, std::int64_t length) {
  column.elements.size /= length;
  column.elements.extents[0] /= length;
  return column;
}

detail::HistogramJob empty_job(std::uint32_t cells, std::pmr::memory_resource* memory) {
  return {std::pmr::vector<detail::Binning>(memory), std::pmr::vector<detail::Mask>(memory), {}, cells};
}

/// The job that finds each row's place.
detail::HistogramJob job_of_rows(const detail::HistogramJob& job, std::int64_t length,
                                 std::pmr::memory_resource* memory) {
  detail::HistogramJob rows = empty_job(1, memory);
  for (const detail::Binning& axis : job.axes) {
    if (!is_same_along_rows(axis.samples.elements, length)) continue;
    detail::Binning& own = rows.axes.emplace_back(axis);
    own.samples = one_for_each_row(axis.samples, length);
    own.stride = std::exchange(rows.channel_cells, rows.channel_cells * axis.extent);
  }
  for (const detail::Mask& mask : job.masks)
    rows.masks.push_back({one_for_each_row(mask.flags, length), mask.keeps});
  return rows;
}

}  // namespace

std::int64_t RowFinder::row_length(const detail::HistogramJob& job, int workers) {
  const auto varying = std::ranges::find_if(
      job.axes, [](const detail::Binning& axis) { return axis.samples.elements.strides[0] != 0; });
  if (varying == job.axes.end() || job.batches.channels != 1) return 0;
  const std::int64_t length = varying->samples.elements.extents[0];
  if (length < min_row_length || job.batches.part_size % length != 0) return 0;
  std::int64_t pairs = length;
  for (const detail::Binning& axis : job.axes) {
    if (is_same_along_rows(axis.samples.elements, length)) {
      pairs *= axis.extent;
    } else if (!is_same_in_every_row(axis.samples.elements, length)) {
      return 0;
    }
  }
  const auto suits = [&](const detail::Mask& mask) {
    return is_same_along_rows(mask.flags.elements, length);
  };
  const bool repays =
      pairs <= std::min(max_table_pairs, job.batches.part_size / workers / min_rows_per_place);
  return repays && std::ranges::all_of(job.masks, suits) ? length : 0;
}

RowFinder::RowFinder(const detail::HistogramJob& job, std::int64_t length, std::pmr::memory_resource* memory)
    : rows_(job_of_rows(job, length, memory)),
      finder_(rows_, memory),
      none_(job.part_cells()),
      first_cells_(places(), memory),
      offsets_(length, memory) {
  detail::HistogramJob one_row = empty_job(none_, memory);
  std::uint32_t stride = 1;
  for (const detail::Binning& axis : job.axes) {
    if (!is_same_along_rows(axis.samples.elements, length)) {
      one_row.axes.push_back(axis);
      continue;
    }
    for (std::uint32_t place = 0; place < places(); ++place)
      first_cells_[place] += place / stride % axis.extent * axis.stride;
    stride *= axis.extent;
  }
  const CellFinder columns(one_row, memory);
  for_each_block(0, length, block_samples, [&](std::int64_t first, std::int64_t count) {
    columns.find(first, count, &offsets_[first]);
  });
}

RowSums::RowSums(const RowFinder& finder, detail::LimbSpan limbs, std::pmr::memory_resource* memory)
    : finder_(finder),
      scale_(limbs),
      pitch_(detail::round_up(finder.length(), 4)),
      halves_(filled_scratch<std::uint64_t>(2 * pitch_ * finder.places(), memory)),
      additions_(finder.places(), memory) {}

void RowSums::add(const detail::WeightSource& source, std::int64_t first, std::int64_t count,
                  const std::uint32_t* places, Sums& sums) {
  Block<double> block;
  const double* weights = read_floats(source, first, count, block.data());
  if (offered_ == 0) scale_.position = scale_.position_for(simd_max_magnitude(weights, count));
  offered_ += count;

  Block<double> misfits;
  Block<std::uint32_t> misfit_cells;
  std::int64_t misfit_count = 0;
  for (std::int64_t done = 0, column = first % finder_.length(); done < count; ++places) {
    const std::int64_t length = std::min(count - done, finder_.length() - column);
    if (const std::uint32_t place = *places; place != finder_.places()) {
      std::array<std::uint16_t, block_samples> left;
      std::uint64_t* lows = row(place) + column;
      const std::size_t left_count =
          simd_add_row(weights + done, length, scale_.position, lows, lows + pitch_, left.data());
      for (const std::uint16_t i : std::span(left.data(), left_count)) {
        misfits[misfit_count] = weights[done + i];
        misfit_cells[misfit_count++] = finder_.cell(place, column + i);
      }
      if (++additions_[place] == max_additions) spill(place, sums);
    }
    done += length;
    column = 0;
  }
  if (misfit_count == 0) return;
  sums.add_floats(misfits.data(), misfit_count, misfit_cells.data());
  // After a flush, the next block sets the scale.
  if (misfit_count > count / 8 && std::cmp_greater(offered_, min_rows_per_place * halves_.size()))
    flush(sums);
}

void RowSums::flush(Sums& sums) {
  offered_ = 0;
  for (std::uint32_t place = 0; place < finder_.places(); ++place) spill(place, sums);
}

void RowSums::spill(std::uint32_t place, Sums& sums) {
  if (std::exchange(additions_[place], 0) == 0) return;
  std::uint64_t* lows = row(place);
  for (std::int64_t i = 0; i < finder_.length(); ++i)
    scale_.spill(finder_.cell(place, i), std::exchange(lows[i], 0), std::exchange(lows[pitch_ + i], 0), sums);
}

}  // namespace ogive::cpu
