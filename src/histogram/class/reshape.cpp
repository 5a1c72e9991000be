// The members of Histogram that sum its cells into fewer.

#include <mutex>

#include "histogram/accumulator/regrouping.hpp"
#include "histogram/class/cells.hpp"
#include "ogive/histogram_class.hpp"

namespace ogive {

using detail::Cells;
using detail::cuts_with;
using detail::Regrouping;

namespace {

/// The total of the cells that are sent to a single one.
Number total_of(Cells& cells, const Regrouping& into_one) {
  Cells one = cells.regrouped(into_one);
  return detail::with_cells(one.totals.steps().download(one.values()),
                            [](auto all) { return Number(all[0]); });
}

}  // namespace

Number Histogram::total(const std::vector<BinSum>& sums) const {
  const std::scoped_lock lock(state_->mutex);
  return total_of(state_->cells, detail::summation(axes_, sums));
}

Number Histogram::sum(Flow flow) const {
  const std::scoped_lock lock(state_->mutex);
  std::vector<BinSum> sums;
  sums.reserve(axes_.size());
  for (const Axis& axis : axes_)
    sums.push_back(flow == Flow::none ? BinSum{0, axis.bins()} : flow == Flow::all ? BinSum{} : BinSum{-1});
  return total_of(state_->cells, detail::summation(axes_, sums));
}

Number Histogram::flow_total(int axis, std::optional<std::int64_t> past_the_bins) const {
  const std::scoped_lock lock(state_->mutex);
  const std::int64_t bin = past_the_bins ? detail::axis_at(axes_, axis).bins() + *past_the_bins : -1;
  return total_of(state_->cells,
                  detail::selection(axes_, cuts_with(axes_, axis, BinSum::only(bin), BinSum{})));
}

Number Histogram::underflow(int axis) const {
  return flow_total(axis, std::nullopt);
}

Number Histogram::overflow(int axis) const {
  return flow_total(axis, 0);
}

Number Histogram::nan(int axis) const {
  return flow_total(axis, 1);
}

Histogram Histogram::regrouped(const Regrouping& regrouping) const {
  return {state_->cells.regrouped(regrouping), regrouping.axes};
}

Histogram Histogram::select(const std::vector<Cut>& cuts) const {
  const std::scoped_lock lock(state_->mutex);
  return regrouped(detail::selection_with_axes(axes_, cuts));
}

Histogram Histogram::project(const std::vector<int>& axes) const {
  const std::scoped_lock lock(state_->mutex);
  return regrouped(detail::projection(axes_, axes));
}

Histogram Histogram::slice(int axis, std::int64_t start, std::int64_t stop) const {
  return select(cuts_with(current_axes(), axis, BinSlice{start, stop}));
}

Histogram Histogram::rebin(int axis, std::int64_t factor) const {
  return select(cuts_with(current_axes(), axis, BinSlice{.rebin = factor}));
}

}  // namespace ogive
