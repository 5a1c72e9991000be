#pragma once

// What the entry points share: checking a call's arguments, and turning them into a job for the back end.

#include <span>
#include <vector>

#include "histogram/job.hpp"
#include "ogive/checks.hpp"
#include "ogive/histogram.hpp"

namespace ogive::detail {

/// A coordinate with its bin plan, or else with edges from which the back end makes the plan.
struct PlannedCoordinate {
  const ArrayView& samples;
  std::int64_t bins;
  std::shared_ptr<const BinPlan> plan;
  std::optional<GivenEdges> given{};
};

/// Throws UnsupportedType unless an array of `dtype` can be binned.
void check_sample_type(DType dtype, std::string_view label);

/// Throws UnsupportedType unless weights of `dtype` are real numbers.
void check_real_weights(DType dtype);

/// Throws unless the array is absent or has `shape`. The message calls that the shape of `of`.
void check_shape(const check::Argument& argument, const Shape& shape, std::string_view of = "the samples");

/// Checks the arrays of a selection, and adds them to `inputs`.
void check_selection(const ArrayView& samples, const Selection& selection, check::Arguments& inputs);

/// Splits `points` along its last dimension, which must have length `count`, into one view for each axis.
std::vector<ArrayView> columns_of(const ArrayView& points, std::size_t count);

OGIVE_INTERNAL_EXPORT std::pmr::vector<Mask> masks_of(const Selection& selection, const FlatOrder& order);

/// The real (0) or the imaginary (1) parts of a complex array.
OGIVE_INTERNAL_EXPORT ArrayView part_of(const ArrayView& array, int part);

/// Any number of monotonic host edges, in rising order.
Axis::Edges rising_edges(const ArrayView& edges, bool falling);

/// The samples with the axis's plan for their dtype.
PlannedCoordinate planned(const ArrayView& samples, const Axis& axis);
/// The same for each coordinate. Refuses too many cells before it makes any plan.
OGIVE_INTERNAL_EXPORT std::vector<PlannedCoordinate> planned(const std::vector<Coordinate>& coordinates,
                                                             bool flow);

/// Checks the inputs of a call, and returns the shape of its result.
Shape check_inputs(const Queue& queue, std::span<const PlannedCoordinate> coordinates,
                   const HistogramOptions& options);

/// The order in which to read the arrays of a checked call. With no coordinates, that of `values`.
OGIVE_INTERNAL_EXPORT FlatOrder order_of(std::span<const PlannedCoordinate> coordinates,
                                         const HistogramOptions& options, const ArrayView* values = nullptr);

/// The job that finds the cells of a checked call. The caller says what it totals.
OGIVE_INTERNAL_EXPORT HistogramJob job_of(std::span<const PlannedCoordinate> coordinates,
                                          const HistogramOptions& options, const FlatOrder& order);

/// The whole job of a checked call with no complex arrays.
OGIVE_INTERNAL_EXPORT HistogramJob totalling_job(std::span<const PlannedCoordinate> coordinates,
                                                 const ArrayView& totals, const HistogramOptions& options);

/// The exact sum of each batch of `values`, rounded once into `totals`.
OGIVE_INTERNAL_EXPORT Event sum_each_batch(const Queue& queue, const ArrayView& values,
                                           const ArrayView& totals, int batch_dimensions);

/// Checks a call's arguments and makes its job, which refers to them, and to `parts` of any complex arrays.
/// Returns nothing if there are no totals.
std::optional<HistogramJob> checked_job(const Queue& queue, std::span<const PlannedCoordinate> coordinates,
                                        const ArrayView& totals, const HistogramOptions& options,
                                        std::vector<ArrayView>& parts);

/// The samples of a bincount with their plan. Checks the dtype and `length`.
OGIVE_INTERNAL_EXPORT PlannedCoordinate planned_integers(const ArrayView& x, std::int64_t length);

/// Checks the arguments and runs the job.
Event run_histogram(const Queue& queue, std::span<const PlannedCoordinate> coordinates,
                    const ArrayView& totals, const HistogramOptions& options);

}  // namespace ogive::detail
