// The members of Histogram that treat it as a distribution. They compute on the host, as Exact, where
// no total, width or volume of finite numbers overflows.

#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>

#include "core/float_mode.hpp"
#include "core/text.hpp"
#include "histogram/class/cells.hpp"
#include "numeric/exact.hpp"
#include "ogive/histogram_class.hpp"

namespace ogive {

using detail::Exact;
using detail::refuse;
using detail::refuse_because;

namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr double infinity = std::numeric_limits<double>::infinity();

/// Neumaier's compensated sum, so that small cells are not lost between large ones of opposite signs.
class RunningSum {
 public:
  void add(Exact term) {
    const Exact sum = sum_ + term;
    lost_ += abs(sum_) >= abs(term) ? (sum_ - sum) + term : (term - sum) + sum_;
    sum_ = sum;
  }
  Exact value() const { return sum_ + lost_; }

 private:
  Exact sum_ = 0;
  Exact lost_ = 0;
};

/// The sum of the cells as a divisor: NaN if it is zero or not finite.
Exact total_of(const std::vector<double>& cells) {
  RunningSum sum;
  for (const double cell : cells) sum.add(cell);
  return sum.value() != 0 && isfinite(sum.value()) ? sum.value() : not_a_number;
}

std::vector<Exact> edges_of(const Axis& axis) {
  return std::visit([](const auto& edges) { return std::vector<Exact>(edges.begin(), edges.end()); },
                    axis.edges());
}

/// Underflow, the bins and overflow of a histogram with one axis.
std::vector<double> with_outliers(const Histogram& marginal, bool outliers) {
  std::vector<double> cells = marginal.values(Flow::outliers);
  if (!outliers) cells.front() = cells.back() = 0;
  return cells;
}

/// For each cell, the share of the total that is in that cell or an earlier one.
std::vector<double> cumulative_shares(std::vector<double> cells) {
  const Exact total = total_of(cells);
  RunningSum sum;
  for (double& cell : cells) {
    sum.add(cell);
    cell = static_cast<double>(sum.value() / total);
  }
  return cells;
}

/// A point in a bin. Strictly inside a bin with one infinite edge it is that infinity, and with two, NaN.
Exact interpolate(Exact lo, Exact hi, Exact fraction) {
  if (fraction == 0 || lo == hi) return lo;
  if (fraction == 1) return hi;
  return isinf(lo) || isinf(hi) ? lo + hi : std::min(lo + fraction * (hi - lo), hi);
}

}  // namespace

std::vector<double> Histogram::effective_counts(Flow flow) const {
  const detail::IeeeMode ieee;
  const Histogram now(*this, cpu_queue());  // a copy, so that no thread fills between the two reads
  std::vector<double> counts = now.values(flow);
  std::ranges::transform(counts, now.variances(flow), counts.begin(), [](Exact value, Exact variance) {
    return variance == 0 ? 0 : static_cast<double>(value * (value / variance));
  });
  return counts;
}

std::vector<double> Histogram::density() const {
  const detail::IeeeMode ieee;
  const std::scoped_lock lock(state_->mutex);
  std::vector<double> cells = state_->cells.on_host(detail::with_flow(state_->cells.values(), Flow::none));
  const Exact total = total_of(cells);
  std::vector<std::vector<Exact>> edges(axes_.size());
  std::ranges::transform(axes_, edges.begin(), edges_of);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    Exact density = cells[i] / total;
    std::size_t rest = i;
    for (std::size_t axis = edges.size(); axis-- > 0 && density != 0;) {
      const std::size_t bins = edges[axis].size() - 1;
      const Exact lo = edges[axis][rest % bins];
      const Exact hi = edges[axis][rest % bins + 1];
      const Exact width = lo == hi ? 0 : hi - lo;
      density = isinf(width) && !isnan(density) ? 0 : density / width;
      rest /= bins;
    }
    cells[i] = static_cast<double>(density);
  }
  return cells;
}

std::vector<double> Histogram::cdf(int axis, bool outliers) const {
  const detail::IeeeMode ieee;
  std::vector<double> shares = cumulative_shares(with_outliers(project({axis}), outliers));
  shares.pop_back();
  return shares;
}

std::vector<WideReal> Histogram::quantiles(const std::vector<double>& q, int axis, bool outliers) const {
  const detail::IeeeMode ieee;
  for (const double share : q) {
    if (std::isnan(share) || share < 0 || share > 1) refuse("q", "values from 0 to 1", share);
  }
  const Histogram marginal = project({axis});
  if (marginal.axes_[0].kind() == AxisKind::category)
    refuse("axis", "one whose bins have an order", "a category");
  const std::vector<double> cells = with_outliers(marginal, outliers);
  for (const double cell : cells) {
    if (cell < 0) refuse_because("histogram", {"quantiles need totals that are not negative, found ", cell});
  }
  // The shares are rounded to float64 as q is, so that one sample in ten reaches q = 0.1.
  const std::vector<double> shares = cumulative_shares(cells);
  std::vector<Exact> edges = edges_of(marginal.axes_[0]);
  edges.insert(edges.begin(), -infinity);
  edges.emplace_back(infinity);

  std::vector<WideReal> found(q.size(), not_a_number);
  if (std::isnan(shares.back())) return found;
  std::ranges::transform(q, found.begin(), [&](double share) {
    const auto cell =
        share == 0 ? std::ranges::upper_bound(shares, 0.0) : std::ranges::lower_bound(shares, share);
    const auto i = cell - shares.begin();
    const Exact before = i == 0 ? 0 : shares[i - 1];
    return interpolate(edges[i], edges[i + 1], (share - before) / (*cell - before)).wide_real();
  });
  return found;
}

}  // namespace ogive
