// The members of Histogram that make, fill, add and read it. A change is made in a draft of the cells, which
// replaces them only on success.

#include "ogive/histogram_class.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <utility>

#include "core/float_mode.hpp"
#include "histogram/call.hpp"
#include "histogram/class/cells.hpp"
#include "histogram/class/fork_aware_mutex.hpp"
#include "ogive/checks.hpp"
#include "ogive/dispatch.hpp"

namespace ogive {

using detail::Cells;
using detail::check_shape;
using detail::Exact;
using detail::refuse;

struct Histogram::State {
  explicit State(Cells first) : cells(std::move(first)) {}

  detail::ForkAwareMutex mutex;
  Cells cells;
};

namespace {

Shape shape_of(const std::vector<Axis>& axes, Flow flow) {
  if (axes.empty()) refuse("axes", "at least one", "none");
  Shape bins(axes.size());
  std::ranges::transform(axes, bins.begin(), &Axis::bins);
  Shape shape = histogram_shape({}, bins, flow != Flow::none);
  for (std::int64_t& length : shape) length -= flow == Flow::outliers ? 1 : 0;
  return shape;
}

void check_column_count(std::size_t columns, std::size_t axes) {
  if (columns != axes) refuse("samples", {"a column for each of ", axes, " axes"}, columns);
}

void check_same_axis(std::size_t number, const Axis& ours, const Axis& theirs) {
  const auto differ = [&](const detail::Text& expected, const detail::Text& found) {
    refuse("other", {"axis ", number, " to have ", expected}, found);
  };
  if (ours.bins() != theirs.bins()) differ({ours.bins(), " bins"}, theirs.bins());
  const auto compare = [&](const auto& a, const auto& b) {
    const auto [x, y] = std::ranges::mismatch(a, b, [](Exact p, Exact q) { return p == q; });
    if (x != a.end()) differ({"edge ", x - a.begin(), " at ", *x}, {"it at ", *y});
  };
  std::visit(compare, ours.edges(), theirs.edges());
  const auto rule = [](const Axis& axis) { return axis.last_edge() == LastEdge::open ? "open" : "closed"; };
  if (ours.last_edge() != theirs.last_edge()) differ({"its last edge ", rule(ours)}, {"it ", rule(theirs)});
}

/// Float weights of every width are summed in float64, since each fill rounds the totals.
DType total_dtype(DType weights) {
  detail::check_real_weights(weights);
  return is_floating(weights) ? DType::float64 : sum_dtype(weights);
}

std::int64_t bound_of_counts(const Queue& queue, const ArrayView& counts) {
  const SampleRange range = sample_range(queue, counts).value_or(SampleRange{});
  const auto lowest = std::get<std::int64_t>(range.lowest);
  if (lowest < 0) refuse("values", "counts, since there are no variances", lowest);
  const auto highest = std::get<std::int64_t>(range.highest);
  return highest > Cells::unbounded / counts.size() ? Cells::unbounded : highest * counts.size();
}

/// Adds samples to a draft. `added` is the dtype of the sums of their weights, or nothing for counts.
void add_samples(Cells& draft, const std::vector<Coordinate>& coordinates, const FillOptions& options,
                 std::optional<DType> added) {
  detail::OrderedQueue& steps = draft.steps;
  const auto add_to = [&](const ArrayView& totals, HistogramOptions how) {
    how.weights = options.weights;
    how.selection = options.selection;
    how.flow = true;
    how.after = steps.and_last(options.after);
    steps.last = histogramdd(steps.queue, coordinates, totals, how);
  };
  if (draft.squares) add_to(*draft.squares, {.squared = added.has_value(), .accumulate = true});
  // `accumulate` does not check counts for overflow, and adds integer weights only to float64 or to their
  // own dtype. In the other cases the samples are totalled apart and then added.
  if (draft.values.dtype() == DType::float64 ||
      (added ? added == draft.values.dtype() : !draft.may_overflow())) {
    return add_to(draft.values, {.accumulate = true});
  }
  const ArrayView totals_of_fill = steps.queue.allocate(added.value_or(DType::int64), draft.values.shape());
  add_to(totals_of_fill, {});
  steps.last.wait();  // throws if those totals overflowed
  steps.add(totals_of_fill, draft.values);
}

std::vector<double> as_doubles(const ArrayView& cells) {
  const detail::IeeeMode ieee;
  return detail::with_cells(cells, [](auto all) { return std::vector<double>(all.begin(), all.end()); });
}

bool same_numbers(const ArrayView& a, const ArrayView& b) {
  const auto same = [](Exact x, Exact y) { return x == y || (std::isnan(x) && std::isnan(y)); };
  return detail::with_cells(a, [&](auto first) {
    return detail::with_cells(b, [&](auto second) { return std::ranges::equal(first, second, same); });
  });
}

}  // namespace

Histogram::Histogram(Cells cells, std::vector<Axis> axes)
    : axes_(std::move(axes)), state_(std::make_unique<State>(std::move(cells))) {}

Histogram::Histogram(std::vector<Axis> axes, const Queue& queue)
    : axes_(std::move(axes)), state_(std::make_unique<State>(Cells::empty(queue, shape(Flow::all)))) {}

Histogram Histogram::from_cells(std::vector<Axis> axes, const ArrayView& values,
                                const std::optional<ArrayView>& variances, const Queue& queue) {
  const check::Arguments both{{"values", values}, {"variances", variances}};
  const Shape shape = shape_of(axes, Flow::all);
  for (const check::Argument& array : both) check_shape(array, shape, "the axes with their flow cells");
  check::on_device_or_host(queue, both);
  check::dtype({"variances", variances}, DType::float64);
  const auto allowed =
      variances ? std::vector{DType::int64, DType::uint64, DType::float64} : std::vector{DType::int64};
  if (std::ranges::count(allowed, values.dtype()) == 0)
    detail::refuse_dtype("values", name(values.dtype()), allowed);

  const std::int64_t bound = variances ? Cells::unbounded : bound_of_counts(queue, values);
  Cells cells = Cells{{queue}, values, variances, bound}.copy_for(queue);
  cells.steps.last.wait();
  return {std::move(cells), std::move(axes)};
}

Histogram::Histogram(const Histogram& other) : Histogram(other.snapshot(), other.axes_) {}

Histogram::Histogram(const Histogram& other, const Queue& queue) : axes_(other.axes_) {
  const std::scoped_lock lock(other.state_->mutex);
  state_ = std::make_unique<State>(other.state_->cells.copy_for(queue));
}

Histogram::Histogram(Histogram&& other) noexcept = default;
Histogram::~Histogram() = default;

Histogram& Histogram::operator=(Histogram other) noexcept {
  axes_.swap(other.axes_);
  state_.swap(other.state_);
  return *this;
}

Cells Histogram::snapshot() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->cells.copy_for(state_->cells.steps.queue);
}

const Axis& Histogram::axis_at(int axis) const {
  if (axis < 0 || axis >= std::ssize(axes_)) refuse("axis", {"0 to ", axes_.size() - 1}, axis);
  return axes_[axis];
}

Shape Histogram::shape(Flow flow) const {
  return shape_of(axes_, flow);
}

bool Histogram::weighted() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->cells.squares.has_value();
}

DType Histogram::dtype() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->cells.values.dtype();
}

Queue Histogram::queue() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->cells.steps.queue;
}

void Histogram::move_to(const Queue& queue) {
  const std::scoped_lock lock(state_->mutex);
  Cells& cells = state_->cells;
  if (detail::OrderedQueue{queue}.reaches(cells.values)) {
    cells.steps.queue = queue;
  } else {
    cells = cells.copy_for(queue);
  }
}

Event Histogram::fill(const ArrayView& samples, const FillOptions& options) {
  return fill(std::vector{samples}, options);
}

Event Histogram::fill(const std::vector<ArrayView>& columns, const FillOptions& options) {
  check_column_count(columns.size(), axes_.size());
  std::vector<Coordinate> coordinates;
  coordinates.reserve(columns.size());
  for (std::size_t i = 0; i < columns.size(); ++i) coordinates.push_back({columns[i], axes_[i]});
  return fill_in_units(coordinates, options);
}

Event Histogram::fill_points(const ArrayView& points, const FillOptions& options) {
  return fill(detail::columns_of(points, axes_.size()), options);
}

Event Histogram::fill_in_units(const std::vector<Coordinate>& coordinates, const FillOptions& options) {
  check_column_count(coordinates.size(), axes_.size());
  const ArrayView& first = coordinates.front().samples;
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    const auto& [samples, axis] = coordinates[i];
    check_shape({"samples", samples}, first.shape(), "the first column");
    if (axis.bins() == axes_[i].bins()) continue;
    refuse("coordinates", {"axis ", i, " to have ", axes_[i].bins(), " bins"}, axis.bins());
  }
  check_shape({"weights", options.weights}, first.shape());
  const auto added = options.weights ? std::optional(total_dtype(options.weights->dtype())) : std::nullopt;

  const std::scoped_lock lock(state_->mutex);
  Cells draft = state_->cells.draft(added, first.size());
  try {
    add_samples(draft, coordinates, options, added);
  } catch (...) {
    draft.steps.last.wait();  // after an error the caller has no event to wait on before it frees its arrays
    throw;
  }
  draft.check_overflow();
  state_->cells = std::move(draft);
  return state_->cells.steps.last;
}

Histogram& Histogram::operator+=(const Histogram& other) {
  if (other.axes_.size() != axes_.size()) {
    refuse("other", {axes_.size(), axes_.size() == 1 ? " axis" : " axes"}, other.axes_.size());
  }
  for (std::size_t i = 0; i < axes_.size(); ++i) check_same_axis(i, axes_[i], other.axes_[i]);

  // Copy `other` first, so that two locks are never held at once and `other` may be this object.
  Histogram addend(other, queue());
  const std::scoped_lock lock(state_->mutex);
  addend.move_to(state_->cells.steps.queue);  // another thread may have changed the queue meanwhile
  const Cells& added = addend.state_->cells;
  Cells draft = state_->cells.draft(added.weights(), added.bound);
  added.steps.last.wait();
  if (draft.squares) draft.steps.add(added.variances(), *draft.squares);
  draft.steps.add(added.values, draft.values);
  draft.check_overflow();
  state_->cells = std::move(draft);
  return *this;
}

bool Histogram::operator==(const Histogram& other) const {
  if (axes_ != other.axes_) return false;
  const Cells ours = Histogram(*this, cpu_queue()).state_->cells;
  const Cells theirs = Histogram(other, cpu_queue()).state_->cells;
  return same_numbers(ours.values, theirs.values) && same_numbers(ours.variances(), theirs.variances());
}

Event Histogram::copy_values(const ArrayView& to, Flow flow, const Events& after) const {
  const std::scoped_lock lock(state_->mutex);
  return state_->cells.steps.copy(detail::with_flow(state_->cells.values, flow), to, after);
}

Event Histogram::copy_variances(const ArrayView& to, Flow flow, const Events& after) const {
  const std::scoped_lock lock(state_->mutex);
  return state_->cells.steps.copy(detail::with_flow(state_->cells.variances(), flow), to, after);
}

std::vector<double> Histogram::values(Flow flow) const {
  const std::scoped_lock lock(state_->mutex);
  return as_doubles(state_->cells.steps.download(detail::with_flow(state_->cells.values, flow)));
}

std::vector<double> Histogram::variances(Flow flow) const {
  const std::scoped_lock lock(state_->mutex);
  return as_doubles(state_->cells.steps.download(detail::with_flow(state_->cells.variances(), flow)));
}

}  // namespace ogive
