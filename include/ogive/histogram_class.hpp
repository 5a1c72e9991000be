#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "ogive/axis/cut.hpp"
#include "ogive/detail/export.hpp"
#include "ogive/histogram.hpp"
#include "ogive/range.hpp"

namespace ogive {

namespace detail {
struct Cells;
struct HistogramAccess;
struct Regrouping;
}  // namespace detail

/// Which flow bins of each axis to include.
enum class Flow : std::uint8_t {
  none,      ///< only the bins
  outliers,  ///< underflow, the bins, overflow
  all,       ///< underflow, the bins, overflow, NaN
};

struct FillOptions {
  std::optional<ArrayView> weights{};  ///< real, in the shape of the samples
  Selection selection{};
  Events after{};
};

/// A histogram that is filled in any number of calls. Its cells are on the device of its queue. Sums of
/// weights are kept unrounded, so each total is the true sum, rounded once when it is read.
///
/// Copies are independent, and an operation that fails changes nothing. Threads may share one object, except
/// to assign to it; a lock serialises their calls. Every method that returns numbers on the host blocks. If a
/// process forks while another thread is using a histogram, using it in the child throws InvalidArgument.
class OGIVE_EXPORT Histogram {
 public:
  explicit Histogram(std::vector<Axis> axes, const Queue& queue = cpu_queue());

  /// Copies cells in the shape of Flow::all: int64 counts alone, or int64, uint64 or float64 sums of weights
  /// with the float64 sums of their squares. Blocks.
  static Histogram from_cells(std::vector<Axis> axes, const ArrayView& values,
                              const std::optional<ArrayView>& variances = {},
                              const Queue& queue = cpu_queue());

  Histogram(const Histogram& other);
  /// A copy that works on `queue`.
  Histogram(const Histogram& other, const Queue& queue);
  Histogram(Histogram&& other) noexcept;
  Histogram& operator=(Histogram other) noexcept;
  ~Histogram();

  /// An axis is replaced when it gains bins, so call this only while no other thread can give it any.
  const std::vector<Axis>& axes() const { return axes_; }
  Shape shape(Flow flow = Flow::none) const;
  /// Whether any weights have been added.
  bool weighted() const;
  /// The values' dtype: float64 after any float weights, uint64 if all weights are unsigned, or else int64.
  DType dtype() const;

  Queue queue() const;
  /// Later work runs on `queue`, after the work so far. The cells move only if `queue` cannot access them.
  void move_to(const Queue& queue);

  /// Adds samples of any shape to a histogram with one axis. A fill returns without waiting for a GPU, unless
  /// it has weights, or an axis grows, or a count could overflow.
  Event fill(const ArrayView& samples, const FillOptions& options = {});
  /// The same with a column for each axis. They have one shape, and any mix of dtypes.
  Event fill(const std::vector<ArrayView>& columns, const FillOptions& options = {});
  /// The same for `points` whose last dimension has an element for each axis, such as an (n, d) array.
  Event fill_points(const ArrayView& points, const FillOptions& options = {});
  /// The same for samples in other units: each column comes with this histogram's axis in its own unit, or
  /// with its dictionary. An axis that grows cannot change its unit.
  Event fill_in_units(const std::vector<Coordinate>& coordinates, const FillOptions& options = {});

  /// Empties every cell. The axes keep any bins that they have gained.
  void reset();
  /// Overwrites a block of cells that starts at the bins `first`, which are numbered as by Axis::index. The
  /// arrays have the block's shape, and the dtypes that from_cells takes. Blocks.
  void assign(const Shape& first, const ArrayView& values, const std::optional<ArrayView>& variances = {});

  // `other` may lie on any device. It has the same bins, except that categories are matched by label and
  // growing axes by edge, and this histogram gains those that it lacks. Variances are carried through as for
  // independent numbers. Sums and differences stay unrounded; the rest give float64. All six block.

  Histogram& operator+=(const Histogram& other);
  Histogram& operator-=(const Histogram& other);
  Histogram& operator*=(const Histogram& other);
  /// A bin that is empty in both is NaN, but such a flow cell stays empty.
  Histogram& operator/=(const Histogram& other);
  Histogram& operator*=(double factor);
  Histogram& operator/=(double divisor);

  /// Equal axes, and equal values and variances as real numbers in every cell. NaN equals NaN.
  bool operator==(const Histogram& other) const;

  /// Copies the values to an array of dtype() on the host or the device, in C order.
  Event copy_values(const ArrayView& to, Flow flow = Flow::none, const Events& after = {}) const;
  /// The same for the sums of squared weights, as float64. With no weights these are the int64 counts.
  Event copy_variances(const ArrayView& to, Flow flow = Flow::none, const Events& after = {}) const;
  /// The values and the variances on the host, rounded to float64.
  std::vector<double> values(Flow flow = Flow::none) const;
  std::vector<double> variances(Flow flow = Flow::none) const;
  /// How many samples of equal weight would give the same relative error: value^2 / variance, or 0 if empty.
  std::vector<double> effective_counts(Flow flow = Flow::none) const;

  Number sum(Flow flow = Flow::none) const;
  /// The total of the cells within a range of bins on every axis.
  Number total(const std::vector<BinSum>& sums) const;
  /// The total in one flow bin of one axis, summed over all cells of the other axes.
  Number underflow(int axis = 0) const;
  Number overflow(int axis = 0) const;
  Number nan(int axis = 0) const;

  /// Applies a cut to each of the leading axes. At least one axis must remain.
  Histogram select(const std::vector<Cut>& cuts) const;

  // These three keep every sample. Each new cell is the exact sum of the cells merged into it.

  /// Keeps the axes that are listed, in that order, and sums over every cell of the others.
  Histogram project(const std::vector<int>& axes) const;
  /// Keeps bins `start` to `stop` - 1 of one axis. The others go to its underflow and overflow.
  Histogram slice(int axis, std::int64_t start, std::int64_t stop) const;
  /// Merges each run of `factor` bins of one axis. Any that are left over go to its overflow.
  Histogram rebin(int axis, std::int64_t factor) const;

  // These three are NaN throughout if the total that they divide by is zero or not finite.

  /// Each bin's share of the total of the bins, over its volume, in C order. An empty or infinite bin has 0.
  std::vector<double> density() const;
  /// The share of the samples that are before each edge of one axis. NaN samples are left out, and without
  /// `outliers` so are underflow and overflow.
  std::vector<double> cdf(int axis = 0, bool outliers = true) const;
  /// Where the cdf, linear within each bin, first reaches each of `q`. Underflow and overflow are bins that
  /// reach to infinity. A negative cell is an error. The result can tell any two int64 edges apart.
  std::vector<WideReal> quantiles(const std::vector<double>& q, int axis = 0, bool outliers = true) const;

 private:
  friend detail::HistogramAccess;
  struct State;

  Histogram(detail::Cells cells, std::vector<Axis> axes);
  std::vector<Axis> current_axes() const;
  /// The caller holds the lock.
  Histogram regrouped(const detail::Regrouping& regrouping) const;
  /// The total in the underflow of one axis, or else in a bin after its last.
  Number flow_total(int axis, std::optional<std::int64_t> past_the_bins) const;
  /// Replaces the cells with `operation(these, those of other)`, once both are on the same axes.
  template <class Operation>
  Histogram& combine(const Histogram& other, Operation operation);

  std::vector<Axis> axes_;
  std::unique_ptr<State> state_;
};

// Each result is on the queue of `a`.

inline Histogram operator+(Histogram a, const Histogram& b) {
  a += b;
  return a;
}

inline Histogram operator-(Histogram a, const Histogram& b) {
  a -= b;
  return a;
}

inline Histogram operator*(Histogram a, const Histogram& b) {
  a *= b;
  return a;
}

inline Histogram operator/(Histogram a, const Histogram& b) {
  a /= b;
  return a;
}

inline Histogram operator*(Histogram a, double b) {
  a *= b;
  return a;
}

inline Histogram operator/(Histogram a, double b) {
  a /= b;
  return a;
}

}  // namespace ogive
