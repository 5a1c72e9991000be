#pragma once

// Argument checks and preparation that the KDE's entry points share.

#include <optional>

#include "kde/workspace.hpp"
#include "ogive/checks.hpp"
#include "ogive/detail/export.hpp"
#include "ogive/kde.hpp"
#include "ogive/range.hpp"

namespace ogive::detail {

/// The array as (n, d) points. A 0-D or 1-D array becomes one column.
ArrayView as_points(std::string_view label, const ArrayView& array);

/// Checks the dtypes, shapes and devices of samples and weights, and returns the samples as (n, d).
ArrayView check_samples(const Queue& queue, const ArrayView& samples,
                        const std::optional<ArrayView>& weights);

/// Column j of (n, d) points.
ArrayView column_of(const ArrayView& points, std::int64_t j);

/// Whether float64 would round some values of this type.
inline bool is_wide_integer(DType dtype) {
  return size_of(dtype) == 8 && dtype != DType::float64;
}

/// The queries as (m, d). Refuses other dimensions than those of the (n, d) samples.
ArrayView check_queries(const ArrayView& samples, const ArrayView& queries);

/// Checks all the options but the weights, for these (n, d) samples. With factors, it blocks.
void check_options(const Queue& queue, const ArrayView& samples, const KdeOptions& options);
void check_tolerance(double tolerance);
/// These two take any shape, and block.
void check_factor_values(const Queue& queue, const ArrayView& factors, const Events& after);
void check_weight_values(const Queue& queue, const ArrayView& weights);

/// Checks a result's dtype, size and device, and that it overlaps no input.
void check_result(const Queue& queue, const check::Arguments& inputs, const check::Argument& result,
                  DType dtype, std::int64_t size);

/// Refuses a grid that has other dimensions than the (n, d) samples, or that grid_size refuses. Returns its
/// size.
std::int64_t check_grid(const Shape& shape, const ArrayView& samples);

/// The number of points in a grid. Refuses more than three axes, or more than max_grid_points.
OGIVE_INTERNAL_EXPORT std::int64_t grid_size(const Shape& shape);

/// The minimum and maximum of all the values. Refuses NaN and infinity. Waits for the result.
SampleRange finite_range(const Queue& queue, const ArrayView& samples, const Events& after = {});

/// A centre that outliers cannot move: the median of a small subsample, in each dimension.
std::vector<double> central_point(const Workspace& workspace, const ArrayView& samples);

/// The weights divided by the largest. Refuses negative, non-finite and all-zero weights.
struct RelativeWeights {
  RelativeWeights(const Workspace& workspace, const std::optional<ArrayView>& given, std::int64_t count);

  double total() const { return below_one + at_one; }
  std::optional<ArrayView> view() const {
    return values.data() != nullptr ? std::optional(values.view()) : std::nullopt;
  }

  Scratch<double> values;  ///< null if no weights were given
  double largest = 1;
  double below_one = 0;   ///< the sum of the values below 1
  double at_one;          ///< the number of values equal to 1
  bool any_tiny = false;  ///< whether a positive value is below 2^-900, and so may have been clamped
};

}  // namespace ogive::detail
