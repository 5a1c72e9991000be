#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ogive/array_view.hpp"
#include "ogive/detail/export.hpp"
#include "ogive/event.hpp"
#include "ogive/queue.hpp"
#include "ogive/selection.hpp"

namespace ogive {

/// NumPy's methods. The first five give one of the values, and the others interpolate between two.
enum class QuantileMethod : std::uint8_t {
  inverted_cdf,
  closest_observation,
  lower,
  higher,
  nearest,
  averaged_inverted_cdf,
  interpolated_inverted_cdf,
  hazen,
  weibull,
  linear,
  median_unbiased,
  normal_unbiased,
  midpoint,
  /// `midpoint`, but rounded as numpy.median does: the mean of the two values.
  median,
};

struct QuantileOptions {
  QuantileMethod method = QuantileMethod::linear;
  /// Finite and not negative, in the shape of the values. Only for the method `inverted_cdf`.
  std::optional<ArrayView> weights{};
  Selection selection{};
  /// How many leading dimensions of the values index separate sets of them, such as rows.
  int batch_dimensions = 0;
  /// Leaves out NaN and NaT. Otherwise one makes every quantile of its batch NaN.
  bool skip_nan = false;
  Events after{};
};

/// The quantiles `q`, each from 0 to 1, of values of any shape and strides. They come from the true order
/// statistics, which are selected without sorting or changing the values.
///
/// `results` has one for each of `q` and each batch, in C order. Its dtype is that of the values or float64,
/// but only float64 for integers that are interpolated, and only time64 for times. A batch with no values or
/// no weight gives NaN, or an error if the dtype has none. Blocks, except for short rows with no weights.
OGIVE_EXPORT Event quantile(const Queue& queue, const ArrayView& values, const std::vector<double>& q,
                            const ArrayView& results, const QuantileOptions& options = {});

/// The same on every core of the CPU, for numbers.
OGIVE_EXPORT std::vector<double> quantile(const ArrayView& values, const std::vector<double>& q,
                                          const QuantileOptions& options = {});

}  // namespace ogive
