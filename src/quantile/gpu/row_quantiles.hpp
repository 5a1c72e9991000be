#pragma once

#include <algorithm>
#include <cstdint>

#include "ogive/gpu/work_group.hpp"
#include "quantile/job.hpp"

namespace ogive::gpu {

/// Some of the quantiles of some of the rows.
struct RowQuantiles {
  static constexpr std::uint32_t capacity = 32;

  double q[capacity];
  std::uint32_t count;
  std::uint32_t rows;
  std::uint32_t length;
  bool skip_nan;
  std::int64_t first_result;
  std::int64_t result_stride;
  detail::QuantileWriter writer;

  /// At most `most` of a job's quantiles from `first` on, for `row_count` rows from `first_row` on.
  static RowQuantiles of(const detail::RowQuantilesJob& job, const detail::QuantileWriter& writer,
                         std::int64_t first, std::int64_t most, std::int64_t first_row,
                         std::int64_t row_count) {
    const detail::Batches& all = job.samples.cells.batches;
    RowQuantiles some{{},
                      static_cast<std::uint32_t>(std::min(most, std::ssize(job.q) - first)),
                      static_cast<std::uint32_t>(row_count),
                      static_cast<std::uint32_t>(all.part_size),
                      job.skip_nan,
                      first * all.parts + first_row,
                      all.parts,
                      writer};
    std::copy_n(&job.q[first], some.count, some.q);
    return some;
  }

  OGIVE_PORTABLE bool is_missing(std::uint64_t numbers, bool has_nan) const {
    return numbers == 0 || (has_nan && !skip_nan);
  }

  /// Finds a row's quantiles with a GroupSelection or an ItemSelection, and stores them if `writes`.
  template <class Group, class Selection>
  OGIVE_DEVICE void find(Selection& selection, std::uint32_t row, bool writes) const {
    const bool missing = is_missing(selection.count(), selection.has_nan());
    for (std::uint32_t i = 0; i < count; ++i) {
      const std::int64_t index = first_result + i * result_stride + row;
      if (missing) {
        if (writes) writer.write_missing(index);
        continue;
      }
      const auto position = detail::position_of<Group>(writer.method, selection.count(), q[i]);
      std::uint64_t lower = 0;
      std::uint64_t upper = 0;
      OGIVE_NO_UNROLL
      for (std::int64_t rank = position.lower; rank <= position.upper(); ++rank) {
        upper = selection.key_at(static_cast<std::uint32_t>(rank));
        lower = rank == position.lower ? upper : lower;
      }
      if (writes) writer.write<Group>(index, lower, upper, position.fraction);
    }
  }
};

}  // namespace ogive::gpu
