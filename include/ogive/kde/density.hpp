#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "ogive/detail/export.hpp"
#include "ogive/kde.hpp"

namespace ogive {

namespace detail {
struct DensityState;
}

/// A kernel density estimate that is fitted once: its bandwidth is chosen, and its samples are copied to the
/// queue's device and whitened. It is immutable and cheap to copy, and threads may share it.
///
/// Every function blocks. Queries are shaped (m) or (m, d). They and the results are on the queue's device or
/// on the host, and a result is unchanged after an error.
class OGIVE_EXPORT Density {
 public:
  /// Takes samples shaped (n) or (n, d), and the options of `kde` other than `log` and `leave_one_out`.
  Density(const Queue& queue, const ArrayView& samples, const KdeOptions& options = {});

  const Queue& queue() const;
  /// The copy, shaped (n, d).
  const ArrayView& samples() const;
  /// Options that give this estimate again: with numbers for the bandwidth, factors in place of `adaptive`,
  /// and the copies of the arrays.
  KdeOptions options() const;
  /// The same fit, evaluated with another tolerance.
  Density with_tolerance(double tolerance) const;

  /// `result` has m elements of kde_result_dtype(samples, queries).
  void pdf(const ArrayView& queries, const ArrayView& result, const Events& after = {}) const;
  void logpdf(const ArrayView& queries, const ArrayView& result, const Events& after = {}) const;
  /// As kde_grid.
  void grid(const std::vector<GridAxis>& axes, const ArrayView& result, bool log = false) const;

  /// The gradient of the density, or with `log` that of its logarithm. `result` has m * d elements of
  /// kde_result_dtype(samples, queries). It sums every pair, whatever the tolerance.
  void gradient(const ArrayView& queries, const ArrayView& result, bool log = false,
                const Events& after = {}) const;

  /// Fills a float32 or float64 array of any multiple of d elements with random points. Point i depends only
  /// on the seed and on i.
  void sample(std::uint64_t seed, const ArrayView& result) const;

  /// For each mass between 0 and 1, the density above which lies that much of the estimate, or with `log` its
  /// logarithm. It is found from random points with a fixed seed, so the mass is right to about 0.003.
  std::vector<double> levels(std::span<const double> masses, bool log = false) const;

  // The rest is for one dimension, and sums every pair. With a period, mass is counted from the start of the
  // period that covering_grid gives.

  /// `result` has m elements of kde_result_dtype(samples, queries).
  void cdf(const ArrayView& queries, const ArrayView& result, const Events& after = {}) const;
  std::vector<double> quantiles(std::span<const double> q) const;
  /// The highest-density interval: the shortest that holds `mass`. With a period, it may reach past the
  /// period's end.
  Interval hdi(double mass) const;
  /// The intervals in which the density is above the level for `mass`.
  std::vector<Interval> highest_density_region(double mass) const;

 private:
  friend class PreparedDensity;

  std::shared_ptr<const detail::DensityState> state_;
  double tolerance_;
};

/// An evaluation of a Density that is planned once, and then run on other queries of the same dtype, shape
/// and strides. On a GPU a run only enqueues work, as that of a PreparedHistogram does, so it can be captured
/// into a graph. It sums every pair, whatever the tolerance. It must outlive its runs and any graph that
/// holds one.
class OGIVE_EXPORT PreparedDensity {
 public:
  /// `queries` is an example on the Density's device, which is not read or kept.
  PreparedDensity(const Density& density, const ArrayView& queries, bool log = false);

  /// The bytes of memory on the device that a run needs. They may hold anything before it.
  std::size_t scratch_bytes() const;

  /// Enqueues one run on `queue`, which is on that device. `queries` is what ArrayView::data would give, and
  /// is aligned for its dtype. `result` is a contiguous array as for Density::pdf, and `scratch` is aligned
  /// to 64 bytes.
  void run(const Queue& queue, const void* queries, void* result, std::span<std::byte> scratch) const;

 private:
  struct State;

  std::shared_ptr<const State> state_;
};

}  // namespace ogive
