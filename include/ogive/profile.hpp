#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "ogive/detail/export.hpp"
#include "ogive/histogram_class.hpp"
#include "ogive/statistics.hpp"

namespace ogive {

namespace detail {
class ValueAccumulator;
struct ProfileAccess;
}  // namespace detail

struct ProfileFillOptions {
  std::optional<ArrayView> weights{};  ///< real, in the shape of the samples
  Selection selection{};
  bool skip_nan = false;  ///< leaves out the samples whose value is NaN
  Events after{};
};

/// The count, sum, mean and spread of a value in each cell of a histogram, filled in any number of calls. Its
/// sums are unrounded, so the results are those of one call of `summarize` however the samples were divided.
///
/// It has flow bins, a queue and a lock as a Histogram has, and an operation that fails changes nothing.
class OGIVE_EXPORT Profile {
 public:
  explicit Profile(std::vector<Axis> axes, const Queue& queue = cpu_queue());

  Profile(const Profile& other);
  /// A copy that works on `queue`.
  Profile(const Profile& other, const Queue& queue);
  Profile(Profile&& other) noexcept;
  Profile& operator=(Profile other) noexcept;
  ~Profile();

  const std::vector<Axis>& axes() const { return axes_; }
  Shape shape(Flow flow = Flow::none) const;
  /// Whether any weights have been added.
  bool weighted() const;
  Queue queue() const;
  /// Later operations run on `queue`, and the cells move to its device.
  void move_to(const Queue& queue);

  /// Adds samples, with a column for each axis. All the arrays have one shape. Waits to learn the values'
  /// range.
  Event fill(const std::vector<ArrayView>& columns, const ArrayView& values,
             const ProfileFillOptions& options = {});
  /// The same, where each column comes with this profile's axis converted to that column's unit, or with
  /// its dictionary.
  Event fill_in_units(const std::vector<Coordinate>& coordinates, const ArrayView& values,
                      const ProfileFillOptions& options = {});

  /// Copies a statistic to the host or the device: `count` as int64, or `sum`, `mean`, `variance` or
  /// `deviation` as float64.
  Event copy_statistic(Statistic statistic, const ArrayView& to, double ddof = 0,
                       Flow flow = Flow::none) const;
  /// The same on the host, as float64.
  std::vector<double> statistic(Statistic statistic, double ddof = 0, Flow flow = Flow::none) const;
  /// Copies the sum of the weights in each cell, or of their squares, as float64.
  Event copy_weights(const ArrayView& to, bool squared = false, Flow flow = Flow::none) const;

  /// The mean of the samples within a range of bins on every axis.
  double mean(const std::vector<BinSum>& sums) const;

  /// Empties every cell.
  void reset();
  /// Matches the bins as a Histogram does.
  Profile& operator+=(const Profile& other);
  friend Profile operator+(Profile a, const Profile& b) { return std::move(a += b); }

  /// These merge cells as a Histogram's do, and keep the spread between them.
  Profile select(const std::vector<Cut>& cuts) const;
  Profile project(const std::vector<int>& axes) const;
  Profile slice(int axis, std::int64_t start, std::int64_t stop) const;
  Profile rebin(int axis, std::int64_t factor) const;

 private:
  friend detail::ProfileAccess;
  struct State;

  Profile(detail::ValueAccumulator cells, std::vector<Axis> axes);
  std::vector<Axis> current_axes() const;
  /// The caller holds the lock.
  Profile regrouped(const detail::Regrouping& regrouping) const;

  std::vector<Axis> axes_;
  std::unique_ptr<State> state_;
};

}  // namespace ogive
