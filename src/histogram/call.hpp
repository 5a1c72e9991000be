#pragma once

// What the entry points of every histogram share: the checks, and the making of the job.

#include <span>
#include <vector>

#include "histogram/job.hpp"
#include "ogive/checks.hpp"
#include "ogive/histogram.hpp"

namespace ogive::detail {

/// A coordinate with its plan, or else with the edges to plan from.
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

/// `of` says in the message whose shape that is. An absent array passes.
void check_shape(const check::Argument& argument, const Shape& shape, std::string_view of = "the samples");

/// Checks the arrays of a selection, and adds them to `inputs`.
void check_selection(const ArrayView& samples, const Selection& selection, check::Arguments& inputs);

/// A view of each of the `count` coordinates that the last dimension of `points` must hold.
std::vector<ArrayView> columns_of(const ArrayView& points, std::size_t count);

std::vector<Mask> masks_of(const Selection& selection, const FlatOrder& order);

/// With a `power`, it is summed in place of each weight.
Event run_histogram(const Queue& queue, std::span<const PlannedCoordinate> coordinates,
                    const ArrayView& totals, const HistogramOptions& options,
                    std::optional<Power> power = {});

}  // namespace ogive::detail
