#pragma once

// All that the bin rules ask of the samples. The answers for pieces of the samples can be merged, so the
// samples may be in one array or spread over many processes.

#include <cstdint>
#include <optional>
#include <vector>

#include "histogram/accumulator/exact_sums.hpp"
#include "histogram/job.hpp"
#include "ogive/bin_rules.hpp"
#include "ogive/detail/export.hpp"

namespace ogive::detail {

/// Edges are a host array of the samples' dtype. `within` is the two edges of one closed bin.
class OGIVE_INTERNAL_EXPORT RuleSamples {
 public:
  virtual ~RuleSamples() = default;

  virtual DType dtype() const = 0;
  /// How many there are, if that is known without reading them.
  virtual std::optional<std::int64_t> size() const = 0;
  /// As finite_range gives it.
  virtual std::optional<SampleRange> range() const = 0;
  virtual std::vector<std::int64_t> histogram(const ArrayView& edges) const = 0;
  /// QuantileSearch::keys for the method `linear`. With no `within`, every sample takes part.
  virtual std::vector<std::uint64_t> quantile_keys(const std::optional<ArrayView>& within,
                                                   const std::vector<double>& q) const = 0;
  /// The exact sum, rounded once.
  virtual double power_sum(const ArrayView& within, const Power& power) const = 0;
};

OGIVE_INTERNAL_EXPORT BinChoice choose_bins(const RuleSamples& samples, BinRule rule,
                                            const std::optional<SampleRange>& given);

/// The most histograms that Stone's rule asks of so many samples.
OGIVE_INTERNAL_EXPORT std::int64_t stone_passes(std::int64_t samples);

/// The unrounded sum of a power of the selected samples in one closed bin. Blocks.
OGIVE_INTERNAL_EXPORT Digits power_digits(const Queue& queue, const ArrayView& samples,
                                          const ArrayView& within, const Selection& selection,
                                          const Power& power);

}  // namespace ogive::detail
