#pragma once

// Evaluates a fitted KDE. The arguments are already checked, and queries are (m, d) on the fit's device.

#include "kde/fitted_kde.hpp"
#include "kde/point_stages.hpp"

namespace ogive::detail {

struct Evaluation {
  bool float32;  ///< whether the result's error bound is that of float32
  bool log;
  bool leave_one_out = false;
  double tolerance = 0;
  /// A job that gives the exact result from the points where they are, which is the fastest way to it.
  std::optional<KdeJob> exact_job{};
};

/// A query's sum is that of height * f(r) over the samples and over its images.
struct LogSums {
  Scratch<double> values;  ///< the natural logarithm of each
  WhitenedBuffer queries;
  std::optional<Images> images;  ///< those that were summed, if the estimate has any
  bool left_to_job = false;      ///< no method beats the evaluation's exact_job, so nothing was summed
};

/// With `at_samples`, the queries are the samples that were fitted.
LogSums find_log_sums(const FittedKde& fit, const ArrayView& queries, bool at_samples,
                      const Evaluation& evaluation);

/// The stage that writes a contiguous array of densities.
FinishDensities finishing(const FittedKde& fit, const double* log_sums, const PointFault* faults,
                          std::int64_t count, const Evaluation& evaluation, void* densities);

/// Writes the densities to any array of the right dtype and size.
void write_densities(const FittedKde& fit, const ArrayView& queries, bool at_samples,
                     const ArrayView& density, const Evaluation& evaluation);

/// The exact job for a call that needs no whitening, if this is one. It reads the points where they are.
std::optional<KdeJob> job_in_place(const ArrayView& samples, const ArrayView& queries,
                                   const ArrayView& density, const KdeOptions& options);

/// Whether a method with this tolerance could repay even its passes over the job's points.
bool tolerance_may_pay(const Queue& queue, const KdeJob& job, double tolerance);

}  // namespace ogive::detail
