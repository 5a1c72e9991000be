#pragma once

// Runs the passes of a QuantileSearch on a queue.

#include <optional>
#include <span>
#include <vector>

#include "histogram/accumulator/accumulator.hpp"
#include "histogram/call.hpp"
#include "quantile/search.hpp"

namespace ogive::detail {

/// One pass, to which the samples are added in any number of pieces.
class OGIVE_INTERNAL_EXPORT SearchPass {
 public:
  SearchPass(const Queue& queue, const QuantileSearch& search);

  /// The arguments must have passed check_values, and give the search's cells and dtype. There may be no
  /// coordinates.
  Event add(std::span<const PlannedCoordinate> coordinates, const ArrayView& values,
            const HistogramOptions& options);

  /// Blocks.
  Tally finish();

 private:
  /// Allocates on the device, for as long as this object lives.
  void* allocate(std::size_t bytes);
  void upload_tables(const PassPlan& plan);
  void add_weighted(const BinnedValues& samples);

  OrderedQueue steps_;
  SearchSettings settings_;
  KeyScale<std::uint64_t> scale_;
  Owners memory_;
  KeyPass pass_{};
  Segments segments_{};
  std::size_t rank_count_;
  std::uint32_t longest_ = 0;
  std::optional<ArrayView> totals_;  ///< the counts, and then the extremes
  std::optional<Accumulator> weights_;
};

/// Checks the values, their samples and the options that say which are in which cell. Returns the cells'
/// shape.
OGIVE_INTERNAL_EXPORT Shape check_values(const Queue& queue, std::span<const PlannedCoordinate> coordinates,
                                         const ArrayView& values, const HistogramOptions& options);

OGIVE_INTERNAL_EXPORT void check_quantiles(std::span<const double> q);

/// Throws unless the selected weights are finite and not negative. Blocks.
OGIVE_INTERNAL_EXPORT void check_quantile_weights(const Queue& queue, const HistogramOptions& options);

/// Settings for searching about `samples` values, with whatever passes are fastest. `may_copy_all` allows
/// scratch for every value.
OGIVE_INTERNAL_EXPORT SearchSettings settings_for(const Queue& queue, DType dtype, std::int64_t samples,
                                                  std::int64_t cells, bool may_copy_all);

/// The keys at evenly spaced indices of each dimension. Blocks.
OGIVE_INTERNAL_EXPORT std::vector<std::uint64_t> subsample_of(const Queue& queue, const ArrayView& values,
                                                              const Events& after);

/// `quantile`, but its results may also be float32 for any values. `neighbours` is null, or on the CPU or a
/// back end that may not wait, gets one for each result of a call with no weights.
Event find_quantiles(const Queue& queue, const ArrayView& values, const std::vector<double>& q,
                     const ArrayView& results, const QuantileOptions& options, Neighbours* neighbours);

/// Runs a whole search, on checked arguments. It has a cell for each batch and bin. Blocks.
QuantileSearch search_quantiles(const Queue& queue, std::span<const PlannedCoordinate> coordinates,
                                const ArrayView& values, const HistogramOptions& options,
                                const std::vector<double>& q, QuantileMethod method, bool skip_nan);

}  // namespace ogive::detail
