#pragma once

// What the histogram's entry points hand to a back end. Every array in a job is flattened by one FlatOrder,
// so that element i of each belongs to sample i.

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "axis/bin_plan.hpp"
#include "core/layout.hpp"
#include "histogram/cells.hpp"
#include "histogram/weights.hpp"

namespace ogive::detail {

/// Edges that may not be read before the events that the job follows.
struct GivenEdges {
  ArrayView edges;
  LastEdge last;
};

/// One coordinate of the samples, and how it becomes an index.
struct Binning {
  FlatArray samples;
  std::shared_ptr<const BinPlan> plan;  ///< null if the back end is to plan from `given`
  std::optional<GivenEdges> given;
  std::uint32_t extent;
  std::uint32_t stride;
  bool flow;  ///< whether index 0 is below the axis, and the last one takes NaN

  IndexRule rule(const SlotMap& map) const {
    const bool has_nan = is_floating(samples.dtype()) || samples.dtype() == DType::time64;
    return {map.bin(flow ? 1 : 0), extent, stride, flow && has_nan};
  }
};

struct Mask {
  FlatArray flags;
  bool keeps;  ///< whether a true flag keeps its sample, or leaves it out
};

struct WeightSource {
  FlatArray weights;  ///< real
  std::optional<Power> power;

  bool in_integers() const { return !power && !is_floating(weights.dtype()); }
};

/// Sample i belongs to histogram i / part_size * channels + i % channels.
struct HistogramJob {
  std::vector<Binning> axes;
  std::vector<Mask> masks;
  std::optional<WeightSource> weight_source;
  Batches batches;
  std::uint32_t channel_cells;  ///< of one histogram
  const ArrayView* totals;      ///< real
  bool accumulate;

  std::int64_t samples() const { return batches.parts * batches.part_size; }
  std::uint32_t part_cells() const { return batches.channels * channel_cells; }
  /// Whether the cell of a sample follows from its slot alone.
  bool by_slot() const { return axes.size() == 1 && masks.empty() && batches.channels == 1 && !axes[0].flow; }
};

struct RangeJob {
  FlatArray samples;
  std::vector<Mask> masks;
};

struct DigitizeJob {
  Binning binning;
  bool falling;  ///< indices count from the other end
  const ArrayView& indices;
};

}  // namespace ogive::detail
