// The members of Histogram that combine it with another, scale it and overwrite it. Sums, differences and
// overwriting keep the unrounded sums on their device. Products and ratios round, and are computed on the
// host, so that their bits do not depend on the device.

#include <cmath>
#include <mutex>
#include <utility>

#include "core/float_mode.hpp"
#include "histogram/class/cells.hpp"
#include "ogive/histogram_class.hpp"

namespace ogive {

using detail::Cells;
using detail::refuse;

namespace {

struct Estimate {
  double value;
  double variance;
};

/// The variance of `factor` times a number. It stays 0 for an exact number, whatever the factor.
double scaled(double variance, double factor) {
  return variance == 0 ? 0 : variance * factor * factor;
}

// To first order, for independent numbers.

Estimate product(Estimate a, Estimate b) {
  return {a.value * b.value, scaled(a.variance, b.value) + scaled(b.variance, a.value)};
}

Estimate ratio(Estimate a, Estimate b) {
  const double value = a.value / b.value;
  return {value, (a.variance + scaled(b.variance, value)) / b.value / b.value};
}

bool is_flow(const Shape& shape, std::int64_t cell) {
  for (std::size_t axis = shape.size(); axis-- > 0; cell /= shape[axis]) {
    if (cell % shape[axis] == 0 || cell % shape[axis] >= shape[axis] - 2) return true;
  }
  return false;
}

/// The rounded cells, on the host.
struct Estimates {
  explicit Estimates(Cells& cells)
      : values(cells.on_host(cells.values())), variances(cells.on_host(cells.variances())) {}

  Estimate operator()(std::size_t cell) const { return {values[cell], variances[cell]}; }

  std::vector<double> values;
  std::vector<double> variances;
};

/// The cells `operation(cell, other(its number))`. A flow cell that is empty in both stays empty.
template <class Other>
Cells combined(Cells& cells, Estimate (*operation)(Estimate, Estimate), const Other& other) {
  const detail::IeeeMode ieee;
  const Shape& shape = cells.totals.shape();
  Estimates all(cells);
  for (std::size_t i = 0; i < all.values.size(); ++i) {
    if (all.values[i] == 0 && all.variances[i] == 0 && other(i).value == 0 &&
        is_flow(shape, static_cast<std::int64_t>(i)))
      continue;
    const Estimate result = operation(all(i), other(i));
    all.values[i] = result.value;
    all.variances[i] = result.variance;
  }
  return Cells::of_numbers(cells.totals.steps().queue, ArrayView(all.values.data(), shape),
                           ArrayView(all.variances.data(), shape));
}

Cells sum_of(Cells& ours, Cells& theirs) {
  Cells total = ours;
  total.totals.merge(theirs.totals);
  total.mark_changed(theirs.weights);
  return total;
}

}  // namespace

template <class Operation>
Histogram& Histogram::combine(const Histogram& other, Operation operation) {
  // Copy `other` first, so that two locks are never held at once and `other` may be this object.
  Histogram copy(other, queue());
  const std::scoped_lock lock(state_->mutex);
  copy.move_to(state_->cells.totals.steps().queue);  // another thread may have changed the queue meanwhile
  std::vector<Axis> axes = detail::united(axes_, copy.axes_);
  const auto widened = [&](const Histogram& each) {
    const std::optional<detail::Regrouping> wider = detail::widening(each.axes_, axes);
    return wider ? each.state_->cells.regrouped(*wider) : each.state_->cells;
  };
  Cells ours = widened(*this);
  Cells theirs = widened(copy);
  state_->cells = operation(ours, theirs);
  detail::adopt_new_bins(axes_, axes);
  return *this;
}

Histogram& Histogram::operator+=(const Histogram& other) {
  return combine(other, sum_of);
}

Histogram& Histogram::operator-=(const Histogram& other) {
  return combine(other, [](Cells& ours, Cells& theirs) {
    theirs.totals.negate();
    if (theirs.weights != DType::float64) theirs.weights = DType::int64;
    return sum_of(ours, theirs);
  });
}

Histogram& Histogram::operator*=(const Histogram& other) {
  return combine(other,
                 [](Cells& ours, Cells& theirs) { return combined(ours, product, Estimates(theirs)); });
}

Histogram& Histogram::operator/=(const Histogram& other) {
  return combine(other, [](Cells& ours, Cells& theirs) { return combined(ours, ratio, Estimates(theirs)); });
}

Histogram& Histogram::operator*=(double factor) {
  if (!std::isfinite(factor)) refuse("factor", "a finite number", factor);
  const std::scoped_lock lock(state_->mutex);
  state_->cells = combined(state_->cells, product, [&](std::size_t) { return Estimate{factor, 0}; });
  return *this;
}

Histogram& Histogram::operator/=(double divisor) {
  if (!std::isfinite(divisor) || divisor == 0) refuse("divisor", "a finite number other than 0", divisor);
  const std::scoped_lock lock(state_->mutex);
  state_->cells = combined(state_->cells, ratio, [&](std::size_t) { return Estimate{divisor, 0}; });
  return *this;
}

void Histogram::assign(const Shape& first, const ArrayView& values,
                       const std::optional<ArrayView>& variances) {
  const std::scoped_lock lock(state_->mutex);
  Cells& cells = state_->cells;
  const detail::Overwriting maps = detail::overwriting(axes_, first, values.shape());
  if (values.size() == 0) return;
  const Shape& shape = cells.totals.shape();
  Cells block = Cells::of_numbers(cells.totals.steps().queue, values, variances);
  block.totals = block.totals.regrouped(shape, maps.block);
  Cells rest{cells.totals.regrouped(shape, maps.rest), cells.weights};
  cells = sum_of(rest, block);
}

void Histogram::reset() {
  const std::scoped_lock lock(state_->mutex);
  detail::Accumulator& totals = state_->cells.totals;
  state_->cells = {detail::Accumulator(totals.steps().queue, totals.shape(), Cells::reductions())};
}

}  // namespace ogive
