#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "ogive/detail/export.hpp"
#include "ogive/histogram.hpp"

namespace ogive {

/// What is reported of the values in each cell. Weights do not affect the count or the extremes.
enum class Statistic : std::uint8_t { count, sum, mean, variance, deviation, minimum, maximum, median };

/// A Statistic or a quantile from 0 to 1, and the array that receives it for each cell.
struct Summary {
  std::variant<Statistic, double> statistic;
  ArrayView results;
};

struct SummaryOptions {
  /// Real, in the shape of the samples. For a median or quantile, they must be finite and not negative.
  std::optional<ArrayView> weights{};
  Selection selection{};
  /// How many leading dimensions of the samples index separate results, such as rows.
  int batch_dimensions = 0;
  /// The variance is sum(w (v - mean)^2) / (sum(w) - ddof sum(w^2) / sum(w)), or NaN unless that divisor is
  /// positive.
  double ddof = 0;
  /// Leaves out the samples whose value is NaN or NaT. Otherwise one spoils its own cell.
  bool skip_nan = false;
  Events after{};
};

/// Statistics of the `values` of the samples in each cell of a histogram. Counts and extremes are exact, sums
/// are rounded once, and a mean, variance or standard deviation is within 2 ulp. Quantiles use
/// QuantileMethod::linear, or with weights `inverted_cdf`.
///
/// Each array of results has the cells of histogram_shape in C order, and the dtype statistic_dtype. An empty
/// cell has count and sum 0, and NaN for the rest; for integers its minimum is the dtype's greatest value and
/// its maximum the least. Times have no sum, mean or spread. May block.
OGIVE_EXPORT Event summarize(const Queue& queue, const std::vector<Coordinate>& coordinates,
                             const ArrayView& values, const std::vector<Summary>& summaries,
                             const SummaryOptions& options = {});

/// int64 for counts, and the values' dtype for extremes and for quantiles of times. Sums are int64 if the
/// values and any weights are integers, or uint64 if both are unsigned. The rest are float64.
OGIVE_EXPORT DType statistic_dtype(Statistic statistic, DType values, std::optional<DType> weights = {});

}  // namespace ogive
