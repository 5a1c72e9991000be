#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "ogive/array_view.hpp"
#include "ogive/bandwidth.hpp"
#include "ogive/detail/export.hpp"
#include "ogive/event.hpp"
#include "ogive/kernel.hpp"
#include "ogive/queue.hpp"
#include "ogive/range.hpp"

namespace ogive {

/// The limits of one axis, which can be timestamps.
struct Interval {
  WideReal low = -std::numeric_limits<double>::infinity();
  WideReal high = std::numeric_limits<double>::infinity();
};

struct KdeOptions {
  Bandwidth bandwidth{};
  std::optional<ArrayView> weights{};  ///< one per sample: finite, none negative, not all zero
  Kernel kernel = Kernel::gaussian;
  /// Reflecting boundaries: none, or an interval for each dimension. The density is summed over the mirror
  /// images of the query, and is zero outside the bounds. A sample outside them is an error.
  std::vector<Interval> bounds{};
  bool log = false;  ///< give the log density, which stays finite in far tails
  /// Query i leaves out sample i and its weight, so there must be as many queries as samples.
  bool leave_one_out = false;
  /// Trades accuracy for speed. The added error is at most this times the estimate's peak, or with `log`, at
  /// most this in the log density. From 0 to below 1.
  double tolerance = 0;
  Events after{};
  /// None, or for each dimension the length after which it wraps round, as an angle does, or 0 if it does
  /// not.
  std::vector<double> period{};
  /// Widens each sample's kernel where the density is low and narrows it where it is high, by Abramson's
  /// rule.
  bool adaptive = false;
  /// Or, for each sample, the number from 1e-6 to 1e6 that multiplies its bandwidth.
  std::optional<ArrayView> factors{};
};

/// The kernel density estimate of `samples`, shaped (n) or (n, d), at `queries`, shaped (m) or (m, d).
/// `density` has m elements of kde_result_dtype, and is unchanged after an error.
///
/// Samples shaped (b, n, d) are b data sets, each with its own estimate. `density` then has b * m elements.
/// The queries, weights and factors serve all the sets, or else have a first dimension of b.
///
/// With one data set, one number as the bandwidth, and no other option but weights, kernel and log, a GPU
/// queue does not block, and reports a sample that is not finite or a bad weight at Event::wait. Otherwise
/// the call blocks.
OGIVE_EXPORT Event kde(const Queue& queue, const ArrayView& samples, const ArrayView& queries,
                       const ArrayView& density, const KdeOptions& options = {});

/// The same estimate for host arrays, computed on every core of the CPU.
OGIVE_EXPORT std::vector<double> kde(const ArrayView& samples, const ArrayView& queries,
                                     const KdeOptions& options = {});

/// Evenly spaced points from `low` to `high`, both included.
struct OGIVE_EXPORT GridAxis {
  std::int64_t points;
  double low;
  double high;

  /// The points, as numpy.linspace computes them.
  std::vector<double> coordinates() const;
};

inline constexpr std::int64_t max_grid_points = std::int64_t{1} << 27;

/// The estimate at every point of a grid with an axis for each of 1 to 3 dimensions. `density` is in C order,
/// and of kde_result_dtype(samples, samples). With no tolerance, every pair is summed. Blocks.
OGIVE_EXPORT Event kde_grid(const Queue& queue, const ArrayView& samples, const std::vector<GridAxis>& grid,
                            const ArrayView& density, const KdeOptions& options = {});

/// A grid that reaches three bandwidths past the samples, or to the bounds if those are nearer. An axis with
/// a period gets one period: from 0, or centred on 0 if the samples are. Blocks.
OGIVE_EXPORT std::vector<GridAxis> covering_grid(const Queue& queue, const ArrayView& samples,
                                                 const Shape& shape, const KdeOptions& options = {});

/// float32 if that holds every value of both types, else float64.
OGIVE_EXPORT DType kde_result_dtype(DType samples, DType queries);

/// The types that samples and queries may have. Weights may be any of them but time64.
OGIVE_EXPORT std::vector<DType> kde_dtypes();

}  // namespace ogive
