#pragma once

// The jobs that find quantiles. A job's `memory` owns the arrays that it points into.

#include <cstdint>
#include <span>

#include "core/tuning.hpp"
#include "histogram/job.hpp"
#include "ogive/detail/services.hpp"
#include "ogive/quantile.hpp"
#include "quantile/interpolation.hpp"
#include "quantile/key_pass.hpp"

namespace ogive::detail {

/// Values, and the job that finds their cells. It may have no axes, and totals nothing.
struct BinnedValues {
  const HistogramJob& cells;
  const FlatArray& values;
  const FlatArray* weights = nullptr;
};

/// One pass over the samples from `begin` to `end`. Labels are written from index 0.
struct KeyPassJob {
  BinnedValues samples;
  std::int64_t begin;
  std::int64_t end;
  KeyScale<std::uint64_t> scale;
  KeyPass pass;
  const Owners& memory;
};

/// Selects ranks among the keys that a pass has collected.
struct Segments {
  std::uint32_t count;
  const Bracket* brackets;
  const std::uint32_t* rank_starts;  ///< where each bracket's ranks begin, and lastly where they end
  const std::uint32_t* ranks;        ///< each bracket's are in order, and less than its size
  void* keys;                        ///< which may be reordered
  std::uint64_t* found;              ///< the key for each rank
};

struct SelectJob {
  Segments segments;
  DType dtype;
  std::uint32_t longest;
  const Owners& memory;
};

/// Whether a GPU's work-groups can take a row each.
inline bool one_worker_takes_a_row(const Batches& rows, const Tuning& tuning) {
  // One work-group is a small part of a GPU, so it takes a row that is this many times shorter than a
  // segment, or if there are rows for all of them, this many times longer.
  constexpr std::int64_t ratio = 4;
  const std::int64_t longest =
      rows.parts >= tuning.limits.compute_units ? tuning.segment_keys * ratio : tuning.segment_keys / ratio;
  const auto staged = static_cast<std::int64_t>(tuning.block_bytes / sizeof(double));
  return rows.part_size <= std::min({longest, staged, tuning.samples_per_flush});
}

/// The quantiles of each part of a job with no axes or channels, where one worker can take a whole part. A
/// back end that may not wait takes parts of any length.
struct RowQuantilesJob {
  BinnedValues samples;
  std::span<const double> q;
  QuantileMethod method;
  bool skip_nan;
  FlatArray results;
  Neighbours* neighbours;  ///< see QuantileWriter
};

}  // namespace ogive::detail
