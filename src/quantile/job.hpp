#pragma once

// The jobs that find quantiles. A job's `memory` owns the arrays that it points into.

#include <cstdint>
#include <span>

#include "histogram/job.hpp"
#include "ogive/detail/services.hpp"
#include "ogive/quantile.hpp"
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

/// The quantiles of each part of a job with no axes or channels, where one worker can take a whole part.
struct RowQuantilesJob {
  BinnedValues samples;
  std::span<const double> q;
  QuantileMethod method;
  bool skip_nan;
  FlatArray results;
};

}  // namespace ogive::detail
