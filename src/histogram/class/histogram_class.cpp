// The members of Histogram that make, fill and read it. A change that can fail after it has begun is
// made in a copy of the cells, which replaces them only on success.

#include "ogive/histogram_class.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <utility>

#include "core/float_mode.hpp"
#include "histogram/accumulator/growing.hpp"
#include "histogram/call.hpp"
#include "histogram/class/cells.hpp"
#include "numeric/exact.hpp"
#include "ogive/checks.hpp"
#include "ogive/dispatch.hpp"

namespace ogive {

using detail::Accumulator;
using detail::Cells;
using detail::check_shape;
using detail::Exact;
using detail::refuse;
using detail::shape_of;

namespace {

/// The sums of float weights of every width are read as float64.
DType total_dtype(DType weights) {
  detail::check_real_weights(weights);
  return is_floating(weights) ? DType::float64 : sum_dtype(weights);
}

double bound_of_counts(const Queue& queue, const ArrayView& counts) {
  const SampleRange range = sample_range(queue, counts).value_or(SampleRange{});
  const auto lowest = std::get<std::int64_t>(range.lowest);
  if (lowest < 0) refuse("values", "counts, since there are no variances", lowest);
  return static_cast<double>(std::get<std::int64_t>(range.highest)) * static_cast<double>(counts.size());
}

/// An upper bound on the sum of the absolute values of a fill's weights, if they are integers. May block.
double bound_of_fill(Cells& cells, const ArrayView& samples, const FillOptions& options,
                     std::optional<DType> added) {
  const auto count = static_cast<double>(samples.size());
  if (!options.weights) return count;
  const double by_dtype = std::ldexp(count, 8 * size_of(options.weights->dtype()));
  if (!cells.may_overflow(added, by_dtype)) return by_dtype;
  detail::OrderedQueue& steps = cells.totals.steps();
  const SampleRange range =
      sample_range(steps.queue, *options.weights, {options.selection, steps.and_last(options.after)})
          .value_or(SampleRange{});
  return count * static_cast<double>(std::max(-detail::exact(range.lowest), detail::exact(range.highest)));
}

bool same_numbers(const ArrayView& a, const ArrayView& b) {
  const auto same = [](Exact x, Exact y) { return x == y || (isnan(x) && isnan(y)); };
  return detail::with_cells(a, [&](auto first) {
    return detail::with_cells(b, [&](auto second) { return std::ranges::equal(first, second, same); });
  });
}

}  // namespace

Cells Cells::of_numbers(const Queue& queue, const ArrayView& values,
                        const std::optional<ArrayView>& variances) {
  const check::Arguments both{{"values", values}, {"variances", variances}};
  check_shape({"variances", variances}, values.shape(), "the values");
  check::on_device_or_host(queue, both);
  check::dtype({"variances", variances}, DType::float64);
  const auto allowed =
      variances ? std::vector{DType::int64, DType::uint64, DType::float64} : std::vector{DType::int64};
  if (std::ranges::count(allowed, values.dtype()) == 0)
    detail::refuse_dtype("values", name(values.dtype()), allowed);

  Cells cells{
      variances ? Accumulator::of_numbers(queue, std::array{values, *variances}, Cells::reductions())
                : Accumulator::of_counts(queue, values, bound_of_counts(queue, values), Cells::reductions())};
  detail::OrderedQueue& steps = cells.totals.steps();
  if (variances) {
    cells.weights = values.dtype();
    cells.rounded = {steps.duplicate(values),
                     steps.duplicate(*variances)};  // which keeps -0 and each NaN's bits
  }
  steps.last.wait();
  return cells;
}

std::vector<double> Cells::on_host(const ArrayView& cells) {
  const IeeeMode ieee;
  return with_cells(totals.steps().download(cells),
                    [](auto all) { return std::vector<double>(all.begin(), all.end()); });
}

Histogram::Histogram(Cells cells, std::vector<Axis> axes)
    : axes_(std::move(axes)), state_(std::make_unique<State>(std::move(cells))) {}

Histogram::Histogram(std::vector<Axis> axes, const Queue& queue)
    : axes_(std::move(axes)),
      state_(std::make_unique<State>(
          Cells{Accumulator(queue, shape_of(axes_, Flow::all), Cells::reductions())})) {}

Histogram Histogram::from_cells(std::vector<Axis> axes, const ArrayView& values,
                                const std::optional<ArrayView>& variances, const Queue& queue) {
  const Shape shape = shape_of(axes, Flow::all);
  for (const check::Argument& array : check::Arguments{{"values", values}, {"variances", variances}})
    check_shape(array, shape, "the axes with their flow cells");
  return {Cells::of_numbers(queue, values, variances), std::move(axes)};
}

Histogram::Histogram(const Histogram& other) {
  const std::scoped_lock lock(other.state_->mutex);
  Cells& cells = other.state_->cells;
  axes_ = other.axes_;
  state_ = std::make_unique<State>(cells.copy_for(cells.totals.steps().queue));
}

Histogram::Histogram(const Histogram& other, const Queue& queue) {
  const std::scoped_lock lock(other.state_->mutex);
  axes_ = other.axes_;
  state_ = std::make_unique<State>(other.state_->cells.copy_for(queue));
}

Histogram::Histogram(Histogram&& other) noexcept = default;
Histogram::~Histogram() = default;

Histogram& Histogram::operator=(Histogram other) noexcept {
  axes_.swap(other.axes_);
  state_.swap(other.state_);
  return *this;
}

std::vector<Axis> Histogram::current_axes() const {
  const std::scoped_lock lock(state_->mutex);
  return axes_;
}

Shape Histogram::shape(Flow flow) const {
  const std::scoped_lock lock(state_->mutex);
  return shape_of(axes_, flow);
}

bool Histogram::weighted() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->cells.weights.has_value();
}

DType Histogram::dtype() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->cells.dtype();
}

Queue Histogram::queue() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->cells.totals.steps().queue;
}

void Histogram::move_to(const Queue& queue) {
  const std::scoped_lock lock(state_->mutex);
  Cells& cells = state_->cells;
  if (cells.totals.is_accessible(queue)) {
    cells.totals.steps().queue = queue;
  } else {
    cells = cells.copy_for(queue);
  }
}

Event Histogram::fill(const ArrayView& samples, const FillOptions& options) {
  return fill(std::vector{samples}, options);
}

Event Histogram::fill(const std::vector<ArrayView>& columns, const FillOptions& options) {
  return fill_in_units(detail::on_axes(columns, current_axes()), options);
}

Event Histogram::fill_points(const ArrayView& points, const FillOptions& options) {
  return fill(detail::columns_of(points, axes_.size()), options);
}

Event Histogram::fill_in_units(const std::vector<Coordinate>& coordinates, const FillOptions& options) {
  const std::scoped_lock lock(state_->mutex);
  detail::check_coordinates_fit(coordinates, axes_);
  const ArrayView& first = coordinates.front().samples;
  check_shape({"weights", options.weights}, first.shape());
  const auto added = options.weights ? std::optional(total_dtype(options.weights->dtype())) : std::nullopt;

  Cells& cells = state_->cells;
  const detail::GrowingFill growing(cells.totals.steps(), axes_, coordinates, options.selection,
                                    options.after);
  const std::vector<detail::PlannedCoordinate> plans = detail::planned(growing.coordinates(), true);
  const HistogramOptions how{
      .weights = options.weights, .selection = options.selection, .flow = true, .after = options.after};
  const auto add_to = [&](Cells& target) {
    const Event done = target.totals.add(plans, how);
    target.mark_changed(added);
    return done;
  };
  const auto& growth = growing.regrouping();
  if (!growth && !cells.may_overflow(added, bound_of_fill(cells, first, options, added)))
    return add_to(cells);
  Cells draft = growth ? cells.regrouped(*growth) : cells.copy_for(cells.totals.steps().queue);
  const Event done = add_to(draft);
  cells = std::move(draft);
  if (growth) detail::adopt_new_bins(axes_, growth->axes);
  return done;
}

bool Histogram::operator==(const Histogram& other) const {
  const Histogram first(*this, cpu_queue());
  const Histogram second(other, cpu_queue());
  Cells& ours = first.state_->cells;
  Cells& theirs = second.state_->cells;
  return first.axes_ == second.axes_ && same_numbers(ours.values(), theirs.values()) &&
         same_numbers(ours.variances(), theirs.variances());
}

Event Histogram::copy_values(const ArrayView& to, Flow flow, const Events& after) const {
  const std::scoped_lock lock(state_->mutex);
  return state_->cells.totals.steps().copy(detail::with_flow(state_->cells.values(), flow), to, after);
}

Event Histogram::copy_variances(const ArrayView& to, Flow flow, const Events& after) const {
  const std::scoped_lock lock(state_->mutex);
  return state_->cells.totals.steps().copy(detail::with_flow(state_->cells.variances(), flow), to, after);
}

std::vector<double> Histogram::values(Flow flow) const {
  const std::scoped_lock lock(state_->mutex);
  return state_->cells.on_host(detail::with_flow(state_->cells.values(), flow));
}

std::vector<double> Histogram::variances(Flow flow) const {
  const std::scoped_lock lock(state_->mutex);
  return state_->cells.on_host(detail::with_flow(state_->cells.variances(), flow));
}

std::vector<detail::Digits> detail::HistogramAccess::digits(const Histogram& histogram) {
  const std::scoped_lock lock(histogram.state_->mutex);
  Accumulator& totals = histogram.state_->cells.totals;
  return {totals.digits(0), totals.digits(1)};
}

bool detail::HistogramAccess::refine(Histogram& histogram, std::span<const Digits> digits) {
  const std::scoped_lock lock(histogram.state_->mutex);
  Cells& cells = histogram.state_->cells;
  OrderedQueue& steps = cells.totals.steps();
  Cells exact{Accumulator::of_digits(steps.queue, cells.totals.shape(), digits, Cells::reductions()),
              cells.weights};
  OrderedQueue& exact_steps = exact.totals.steps();
  if (!same_numbers(steps.download(cells.values()), exact_steps.download(exact.values())) ||
      !same_numbers(steps.download(cells.variances()), exact_steps.download(exact.variances())))
    return false;
  exact.rounded = cells.rounded;
  cells = std::move(exact);
  return true;
}

}  // namespace ogive
