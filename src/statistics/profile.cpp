// Every change is made to a copy of the accumulator, which replaces it only on success.

#include "ogive/profile.hpp"

#include <mutex>
#include <utility>

#include "core/fork_aware_mutex.hpp"
#include "core/interrupt.hpp"
#include "histogram/accumulator/growing.hpp"
#include "quantile/search_pass.hpp"
#include "statistics/profile_access.hpp"

namespace ogive {

using detail::ProfileAccess;
using detail::refuse;
using detail::ValueAccumulator;

namespace {

/// A fill can be interrupted if it is added apart and then merged. That takes this many samples, and as many
/// for each cell as repay the merge.
constexpr std::int64_t min_samples_apart = std::int64_t{1} << 22;
constexpr std::int64_t min_samples_apart_per_cell = 64;

/// Has `write` fill an array with every cell, and copies those that `flow` selects.
template <class Write>
Event copy_cells(ValueAccumulator& cells, DType dtype, const ArrayView& to, Flow flow, Write write) {
  const ArrayView all = cells.steps().queue.allocate(dtype, cells.shape());
  write(all);
  return cells.steps().copy(detail::with_flow(all, flow), to);
}

}  // namespace

struct Profile::State {
  explicit State(ValueAccumulator first) : cells(std::move(first)) {}

  detail::ForkAwareMutex mutex;
  ValueAccumulator cells;
};

Profile::Profile(ValueAccumulator cells, std::vector<Axis> axes)
    : axes_(std::move(axes)), state_(std::make_unique<State>(std::move(cells))) {}

Profile::Profile(std::vector<Axis> axes, const Queue& queue)
    : axes_(std::move(axes)),
      state_(std::make_unique<State>(ValueAccumulator(queue, detail::shape_of(axes_, Flow::all),
                                                      ProfileAccess::reductions, DType::float64))) {}

Profile::Profile(const Profile& other) : Profile(other, other.queue()) {}

Profile::Profile(const Profile& other, const Queue& queue) {
  const std::scoped_lock lock(other.state_->mutex);
  axes_ = other.axes_;
  state_ = std::make_unique<State>(other.state_->cells.copy_for(queue));
}

Profile::Profile(Profile&& other) noexcept = default;
Profile::~Profile() = default;

Profile& Profile::operator=(Profile other) noexcept {
  axes_.swap(other.axes_);
  state_.swap(other.state_);
  return *this;
}

std::vector<Axis> Profile::current_axes() const {
  const std::scoped_lock lock(state_->mutex);
  return axes_;
}

Shape Profile::shape(Flow flow) const {
  return detail::shape_of(current_axes(), flow);
}

bool Profile::weighted() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->cells.weighted();
}

Queue Profile::queue() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->cells.steps().queue;
}

void Profile::move_to(const Queue& queue) {
  const std::scoped_lock lock(state_->mutex);
  if (state_->cells.is_accessible(queue)) {
    state_->cells.steps().queue = queue;
  } else {
    state_->cells = state_->cells.copy_for(queue);
  }
}

Event Profile::fill(const std::vector<ArrayView>& columns, const ArrayView& values,
                    const ProfileFillOptions& options) {
  return fill_in_units(detail::on_axes(columns, current_axes()), values, options);
}

Event Profile::fill_in_units(const std::vector<Coordinate>& coordinates, const ArrayView& values,
                             const ProfileFillOptions& options) {
  const std::scoped_lock lock(state_->mutex);
  detail::check_coordinates_fit(coordinates, axes_);
  detail::Reductions().include(Statistic::mean, values.dtype(), 0);
  const detail::GrowingFill growing(state_->cells.steps(), axes_, coordinates, options.selection,
                                    options.after);
  const std::vector<detail::PlannedCoordinate> plans = detail::planned(growing.coordinates(), true);
  const HistogramOptions how{
      .weights = options.weights, .selection = options.selection, .flow = true, .after = options.after};

  const auto& growth = growing.regrouping();
  ValueAccumulator draft = growth ? state_->cells.regrouped(growth->shape, growth->map) : state_->cells;
  const Queue& queue = state_->cells.steps().queue;
  const Shape shape = detail::check_values(queue, plans, values, how);
  if (detail::interruptible() &&
      values.size() >= std::max(min_samples_apart, min_samples_apart_per_cell * detail::product(shape))) {
    ValueAccumulator apart(queue, shape, ProfileAccess::reductions, DType::float64);
    apart.add(plans, values, how, options.skip_nan, true);
    draft = draft.plus(apart);
  } else {
    draft.add(plans, values, how, options.skip_nan, false);
  }
  state_->cells = std::move(draft);
  if (growth) detail::adopt_new_bins(axes_, growth->axes);
  return state_->cells.steps().last;
}

Event Profile::copy_statistic(Statistic statistic, const ArrayView& to, double ddof, Flow flow) const {
  if (statistic > Statistic::deviation)
    refuse("statistic", "a count, sum, mean or spread", "an order statistic", "summarize finds those");
  const std::scoped_lock lock(state_->mutex);
  ValueAccumulator& cells = state_->cells;
  return copy_cells(cells, statistic_dtype(statistic, DType::float64), to, flow,
                    [&](const ArrayView& all) { cells.write(statistic, ddof, all); });
}

std::vector<double> Profile::statistic(Statistic statistic, double ddof, Flow flow) const {
  std::vector<double> results(detail::product(shape(flow)));
  const ArrayView to(results.data(), shape(flow));
  if (statistic != Statistic::count) {
    copy_statistic(statistic, to, ddof, flow).wait();
    return results;
  }
  std::vector<std::int64_t> counts(results.size());
  copy_statistic(statistic, ArrayView(counts.data(), to.shape()), ddof, flow).wait();
  return {counts.begin(), counts.end()};
}

Event Profile::copy_weights(const ArrayView& to, bool squared, Flow flow) const {
  const std::scoped_lock lock(state_->mutex);
  ValueAccumulator& cells = state_->cells;
  return copy_cells(cells, DType::float64, to, flow,
                    [&](const ArrayView& all) { cells.write_weights(squared, all); });
}

double Profile::mean(const std::vector<BinSum>& sums) const {
  const std::scoped_lock lock(state_->mutex);
  const detail::Regrouping into_one = detail::summation(axes_, sums);
  ValueAccumulator one = state_->cells.regrouped(into_one.shape, into_one.map);
  double found = 0;
  one.write(Statistic::mean, 0, ArrayView(&found, {1})).wait();
  return found;
}

void Profile::reset() {
  const std::scoped_lock lock(state_->mutex);
  ValueAccumulator& cells = state_->cells;
  cells = ValueAccumulator(cells.steps().queue, cells.shape(), ProfileAccess::reductions, DType::float64);
}

Profile& Profile::operator+=(const Profile& other) {
  // Copy `other` first, so that two locks are never held at once and `other` may be this object.
  Profile addend(other, queue());
  const std::scoped_lock lock(state_->mutex);
  addend.move_to(state_->cells.steps().queue);
  std::vector<Axis> axes = detail::united(axes_, addend.axes_);
  const auto widened = [&](const Profile& each) {
    const std::optional<detail::Regrouping> wider = detail::widening(each.axes_, axes);
    return wider ? each.state_->cells.regrouped(wider->shape, wider->map) : each.state_->cells;
  };
  state_->cells = widened(*this).plus(widened(addend));
  detail::adopt_new_bins(axes_, axes);
  return *this;
}

Profile Profile::regrouped(const detail::Regrouping& regrouping) const {
  return {state_->cells.regrouped(regrouping.shape, regrouping.map), regrouping.axes};
}

Profile Profile::select(const std::vector<Cut>& cuts) const {
  const std::scoped_lock lock(state_->mutex);
  return regrouped(detail::selection_with_axes(axes_, cuts));
}

Profile Profile::project(const std::vector<int>& axes) const {
  const std::scoped_lock lock(state_->mutex);
  return regrouped(detail::projection(axes_, axes));
}

Profile Profile::slice(int axis, std::int64_t start, std::int64_t stop) const {
  return select(detail::cuts_with(current_axes(), axis, BinSlice{start, stop}));
}

Profile Profile::rebin(int axis, std::int64_t factor) const {
  return select(detail::cuts_with(current_axes(), axis, BinSlice{.rebin = factor}));
}

ValueAccumulator::Saved ProfileAccess::saved(const Profile& profile) {
  const std::scoped_lock lock(profile.state_->mutex);
  return profile.state_->cells.saved();
}

Profile ProfileAccess::of_cells(std::vector<Axis> axes, ValueAccumulator cells) {
  const Shape shape = detail::shape_of(axes, Flow::all);
  if (cells.shape() != shape)
    refuse("counts", {"shape ", detail::describe(shape)}, detail::describe(cells.shape()));
  return {std::move(cells), std::move(axes)};
}

}  // namespace ogive
